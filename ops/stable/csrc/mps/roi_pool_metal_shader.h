#pragma once

#include <string>

namespace roi_ops {

// One thread per bin and channel. The geometry follows the C++ headers in
// csrc/.
static constexpr char roi_pool_metal_shader[] = R"METAL(
#include <metal_stdlib>
using namespace metal;

// Beyond this a float no longer tells neighbouring cells apart.
#define MAX_COORDINATE 16777216.0f

// The same layout as Shape in geometry.h.
struct Shape {
  long images;
  long channels;
  long height;
  long width;
  long boxes;
  long pooled_height;
  long pooled_width;
};

// The indices first, first + 1, ..., last - 1.
struct Range {
  int first;
  int last;
};

// One element of the output.
struct Bin {
  long box;
  long channel;
  int ph;
  int pw;
};

// A box in feature-map cells. An invalid one has image -1.
struct Box {
  long image;
  float x1, y1, x2, y2;
};

inline Bin locate_bin(long index, constant Shape& shape) {
  const long row = index / shape.pooled_width;
  const long plane = row / shape.pooled_height;
  return Bin{
      plane / shape.channels,
      plane % shape.channels,
      int(row % shape.pooled_height),
      int(index % shape.pooled_width)};
}

// The offset of one channel of one image.
inline long plane_offset(long image, long channel, constant Shape& shape) {
  return (image * shape.channels + channel) * shape.height * shape.width;
}

// Clamps before it converts, so any value is safe. NaN gives 0.
inline int clamp_index(float value, int limit) {
  return value > 0.0f ? (value < float(limit) ? int(value) : limit) : 0;
}

// The image that a box names, or -1 if there is no such image.
template <typename T>
inline long image_of(device const T* roi, constant Shape& shape) {
  const float image = float(roi[0]);
  return image >= 0.0f && image < float(shape.images) ? long(image) : -1;
}

inline bool addressable(float coordinate) {
  return coordinate >= -MAX_COORDINATE && coordinate <= MAX_COORDINATE;
}

template <typename T>
inline Box read_box(device const T* roi, float scale, constant Shape& shape) {
  const Box box = {
      image_of(roi, shape),
      float(roi[1]) * scale,
      float(roi[2]) * scale,
      float(roi[3]) * scale,
      float(roi[4]) * scale};
  const bool valid = box.image >= 0 && shape.height * shape.width > 0 &&
      addressable(box.x1) && addressable(box.y1) && addressable(box.x2) &&
      addressable(box.y2);
  return valid ? box : Box{-1, 0.0f, 0.0f, 0.0f, 0.0f};
}

inline void add_to(device atomic_float* cell, float value) {
  atomic_fetch_add_explicit(cell, value, memory_order_relaxed);
}

// The cells of one bin along one axis, clipped to the map.
inline Range pool_window(float from, float to, int bin, long bins, long cells) {
  const int start = int(round(from));
  const int length = int(round(to)) - start + 1;
  const float bin_size = float(length > 1 ? length : 1) / float(bins);
  const int first = start + int(floor(float(bin) * bin_size));
  const int last = start + int(ceil(float(bin + 1) * bin_size));
  return Range{clamp_index(float(first), int(cells)), clamp_index(float(last), int(cells))};
}

template <typename T>
kernel void roi_pool_forward(
    device const T* input [[buffer(0)]],
    device const T* rois [[buffer(1)]],
    device T* output [[buffer(2)]],
    device int* argmax [[buffer(3)]],
    constant Shape& shape [[buffer(4)]],
    constant float& spatial_scale [[buffer(5)]],
    uint index [[thread_position_in_grid]]) {
  const Bin bin = locate_bin(index, shape);
  const Box box = read_box(rois + bin.box * 5, spatial_scale, shape);
  const Range rows = pool_window(box.y1, box.y2, bin.ph, shape.pooled_height, shape.height);
  const Range columns = pool_window(box.x1, box.x2, bin.pw, shape.pooled_width, shape.width);
  if (box.image < 0 || rows.last <= rows.first || columns.last <= columns.first) {
    output[index] = T(0.0f);
    argmax[index] = -1;
    return;
  }
  device const T* plane = input + plane_offset(box.image, bin.channel, shape);

  float best = -FLT_MAX;
  int winner = -1;
  for (int y = rows.first; y < rows.last; ++y) {
    for (int x = columns.first; x < columns.last; ++x) {
      const int cell = y * int(shape.width) + x;
      if (float(plane[cell]) > best) {
        best = float(plane[cell]);
        winner = cell;
      }
    }
  }
  output[index] = T(best);
  argmax[index] = winner;
}

// Adds the gradient of each bin to the cell that won it.
template <typename T>
kernel void roi_pool_backward(
    device const T* grad [[buffer(0)]],
    device const T* rois [[buffer(1)]],
    device const int* argmax [[buffer(2)]],
    device atomic_float* grad_input [[buffer(3)]],
    constant Shape& shape [[buffer(4)]],
    uint index [[thread_position_in_grid]]) {
  const Bin bin = locate_bin(index, shape);
  const long image = image_of(rois + bin.box * 5, shape);
  const long cell = argmax[index];
  if (image >= 0 && cell >= 0 && cell < shape.height * shape.width) {
    add_to(grad_input + plane_offset(image, bin.channel, shape) + cell, float(grad[index]));
  }
}

#define REGISTER_ROI_POOL(T)                                   \
  template [[host_name("roi_pool_forward_" #T)]]               \
  kernel void roi_pool_forward<T>(                             \
      device const T*, device const T*, device T*,             \
      device int*, constant Shape&, constant float&, uint);    \
  template [[host_name("roi_pool_backward_" #T)]]              \
  kernel void roi_pool_backward<T>(                            \
      device const T*, device const T*, device const int*,     \
      device atomic_float*, constant Shape&, uint)

REGISTER_ROI_POOL(float);
REGISTER_ROI_POOL(half);
#if __METAL_VERSION__ >= 310
REGISTER_ROI_POOL(bfloat);
#endif
)METAL";

} // namespace roi_ops
