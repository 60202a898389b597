// What both ops know about boxes and feature maps, on every backend.
// Nothing here depends on torch.
#pragma once

#include <cmath>
#include <cstdint>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define ROI_HOST_DEVICE __host__ __device__ inline
#else
#define ROI_HOST_DEVICE inline
#endif

namespace roi_ops {

// A row of `rois` is (image, x1, y1, x2, y2).
constexpr int kRoiColumns = 5;

// Beyond this a float no longer tells neighbouring cells apart.
constexpr int kMaxCoordinate = 1 << 24;
constexpr int kMaxPlane = 1 << 30;

// The feature maps, and the grid of bins that each box is pooled to.
struct Shape {
  int64_t images;
  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t boxes;
  int64_t pooled_height;
  int64_t pooled_width;

  ROI_HOST_DEVICE int64_t cells() const {
    return height * width;
  }
  ROI_HOST_DEVICE int64_t bins() const {
    return pooled_height * pooled_width;
  }

  // Cells of one plane, and bins of one box, are counted in an int.
  bool is_supported() const {
    const auto fits = [](int64_t side, int64_t least) {
      return side >= least && side <= kMaxCoordinate;
    };
    return fits(height, 0) && fits(width, 0) && cells() <= kMaxPlane &&
        fits(pooled_height, 1) && fits(pooled_width, 1) && bins() <= kMaxPlane;
  }
};

constexpr const char* kUnsupportedShape =
    "output size must be positive, and at most 2^24 a side and 2^30 in all, "
    "like a feature map";

// The input is read in place, whatever its layout.
struct Strides {
  int64_t image;
  int64_t channel;
  int64_t row;
  int64_t column;
};

// The indices first, first + 1, ..., last - 1.
struct Range {
  int first;
  int last;

  ROI_HOST_DEVICE int size() const {
    return last > first ? last - first : 0;
  }
};

// Clamps before it converts, so any value is safe. NaN gives 0.
template <typename T>
ROI_HOST_DEVICE int clamp_index(T value, int limit) {
  return value > 0 ? (value < limit ? static_cast<int>(value) : limit) : 0;
}

// The image that a box names, or -1 if there is no such image.
template <typename T, typename scalar_t>
ROI_HOST_DEVICE int64_t image_of(const scalar_t* roi, const Shape& shape) {
  const T image = static_cast<T>(roi[0]);
  const bool exists = image >= 0 && image < static_cast<T>(shape.images);
  return exists ? static_cast<int64_t>(image) : -1;
}

// A box in feature-map cells. An invalid one pools to zero and has no gradient.
template <typename T>
struct Box {
  int64_t image;
  T x1, y1, x2, y2;

  ROI_HOST_DEVICE bool valid() const {
    return image >= 0;
  }
};

template <typename T>
ROI_HOST_DEVICE bool addressable(T coordinate) {
  return coordinate >= -kMaxCoordinate && coordinate <= kMaxCoordinate;
}

template <typename T, typename scalar_t>
ROI_HOST_DEVICE Box<T>
read_box(const scalar_t* rois, int64_t index, T scale, const Shape& shape) {
  const scalar_t* roi = rois + index * kRoiColumns;
  const Box<T> box{
      image_of<T>(roi, shape),
      static_cast<T>(roi[1]) * scale,
      static_cast<T>(roi[2]) * scale,
      static_cast<T>(roi[3]) * scale,
      static_cast<T>(roi[4]) * scale};
  const bool valid = box.valid() && shape.cells() > 0 && addressable(box.x1) &&
      addressable(box.y1) && addressable(box.x2) && addressable(box.y2);
  return valid ? box : Box<T>{-1, 0, 0, 0, 0};
}

} // namespace roi_ops
