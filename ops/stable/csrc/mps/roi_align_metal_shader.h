#pragma once

#include <string>

namespace roi_ops {

// One thread per bin and channel. The geometry follows the C++ headers in
// csrc/.
static constexpr char roi_align_metal_shader[] = R"METAL(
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

// The samples of one bin along one axis.
struct AlignAxis {
  float origin;
  float bin_size;
  int samples;
  int cells;
  Range nearby; // the samples that are not far off the map
};

// The two cells that a sample lies between.
struct Sample {
  bool inside;
  int low;
  int high;
  float low_weight;
  float high_weight;
};

inline AlignAxis align_axis(
    float from, float to, int bin, long bins, long cells, int ratio, bool aligned) {
  const float shift = aligned ? 0.5f : 0.0f;
  const float start = from - shift;
  const float length = (to - shift) - start;
  const float bin_size = (!aligned && length < 1.0f ? 1.0f : length) / float(bins);
  const int samples = ratio > 0 ? ratio : clamp_index(ceil(bin_size), 1 << 25);
  const float origin = start + float(bin) * bin_size;
  Range nearby = {0, samples};
  if (samples > 4 && bin_size > 0.0f) {
    const float spacing = bin_size / float(samples);
    nearby.first = clamp_index((-1.0f - origin) / spacing, samples);
    nearby.last = clamp_index((float(cells) - origin) / spacing + 1.0f, samples);
  }
  return AlignAxis{origin, bin_size, samples, int(cells), nearby};
}

// A sample up to one cell off the map takes the value at the edge.
inline Sample sample_at(AlignAxis axis, int index) {
  const float position =
      axis.origin + (float(index) + 0.5f) * axis.bin_size / float(axis.samples);
  const int low = clamp_index(position, axis.cells - 1);
  const bool at_end = low == axis.cells - 1;
  const float fraction = at_end || position < 0.0f ? 0.0f : position - float(low);
  const bool inside = position >= -1.0f && position <= float(axis.cells);
  return Sample{inside, low, at_end ? low : low + 1, 1.0f - fraction, fraction};
}

// The share of one sample in its bin's mean.
inline float sample_share(AlignAxis rows, AlignAxis columns) {
  const float count = float(rows.samples) * float(columns.samples);
  return count > 0.0f ? 1.0f / count : 0.0f;
}

inline long bin_count(constant Shape& shape) {
  return shape.boxes * shape.channels * shape.pooled_height * shape.pooled_width;
}

template <typename T>
kernel void roi_align_forward(
    device const T* input [[buffer(0)]],
    device const T* rois [[buffer(1)]],
    device T* output [[buffer(2)]],
    constant Shape& shape [[buffer(3)]],
    constant float& spatial_scale [[buffer(4)]],
    constant int& sampling_ratio [[buffer(5)]],
    constant bool& aligned [[buffer(6)]],
    uint index [[thread_position_in_grid]]) {
  if (long(index) >= bin_count(shape)) {
    return; // the last threadgroup is not full
  }
  const Bin bin = locate_bin(index, shape);
  const Box box = read_box(rois + bin.box * 5, spatial_scale, shape);
  if (box.image < 0) {
    output[index] = T(0.0f);
    return;
  }
  const AlignAxis rows = align_axis(
      box.y1, box.y2, bin.ph, shape.pooled_height, shape.height, sampling_ratio, aligned);
  const AlignAxis columns = align_axis(
      box.x1, box.x2, bin.pw, shape.pooled_width, shape.width, sampling_ratio, aligned);
  device const T* plane = input + plane_offset(box.image, bin.channel, shape);

  float sum = 0.0f;
  for (int iy = rows.nearby.first; iy < rows.nearby.last; ++iy) {
    const Sample y = sample_at(rows, iy);
    for (int ix = columns.nearby.first; ix < columns.nearby.last; ++ix) {
      const Sample x = sample_at(columns, ix);
      if (y.inside && x.inside) {
        device const T* top = plane + y.low * shape.width;
        device const T* bottom = plane + y.high * shape.width;
        sum += y.low_weight *
            (x.low_weight * float(top[x.low]) + x.high_weight * float(top[x.high]));
        sum += y.high_weight *
            (x.low_weight * float(bottom[x.low]) + x.high_weight * float(bottom[x.high]));
      }
    }
  }
  output[index] = T(sum * sample_share(rows, columns));
}

template <typename T>
kernel void roi_align_backward(
    device const T* grad [[buffer(0)]],
    device const T* rois [[buffer(1)]],
    device atomic_float* grad_input [[buffer(2)]],
    constant Shape& shape [[buffer(3)]],
    constant float& spatial_scale [[buffer(4)]],
    constant int& sampling_ratio [[buffer(5)]],
    constant bool& aligned [[buffer(6)]],
    uint index [[thread_position_in_grid]]) {
  if (long(index) >= bin_count(shape)) {
    return; // the last threadgroup is not full
  }
  const Bin bin = locate_bin(index, shape);
  const Box box = read_box(rois + bin.box * 5, spatial_scale, shape);
  if (box.image < 0) {
    return;
  }
  const AlignAxis rows = align_axis(
      box.y1, box.y2, bin.ph, shape.pooled_height, shape.height, sampling_ratio, aligned);
  const AlignAxis columns = align_axis(
      box.x1, box.x2, bin.pw, shape.pooled_width, shape.width, sampling_ratio, aligned);
  device atomic_float* plane = grad_input + plane_offset(box.image, bin.channel, shape);

  const float value = float(grad[index]) * sample_share(rows, columns);
  for (int iy = rows.nearby.first; iy < rows.nearby.last; ++iy) {
    const Sample y = sample_at(rows, iy);
    for (int ix = columns.nearby.first; ix < columns.nearby.last; ++ix) {
      const Sample x = sample_at(columns, ix);
      if (y.inside && x.inside) {
        device atomic_float* top = plane + y.low * shape.width;
        device atomic_float* bottom = plane + y.high * shape.width;
        add_to(top + x.low, value * y.low_weight * x.low_weight);
        add_to(top + x.high, value * y.low_weight * x.high_weight);
        add_to(bottom + x.low, value * y.high_weight * x.low_weight);
        add_to(bottom + x.high, value * y.high_weight * x.high_weight);
      }
    }
  }
}

#define REGISTER_ROI_ALIGN(T)                                  \
  template [[host_name("roi_align_forward_" #T)]]              \
  kernel void roi_align_forward<T>(                            \
      device const T*, device const T*, device T*,             \
      constant Shape&, constant float&, constant int&,         \
      constant bool&, uint);                                   \
  template [[host_name("roi_align_backward_" #T)]]             \
  kernel void roi_align_backward<T>(                           \
      device const T*, device const T*, device atomic_float*,  \
      constant Shape&, constant float&, constant int&,         \
      constant bool&, uint)

REGISTER_ROI_ALIGN(float);
REGISTER_ROI_ALIGN(half);
#if __METAL_VERSION__ >= 310
REGISTER_ROI_ALIGN(bfloat);
#endif
)METAL";

} // namespace roi_ops
