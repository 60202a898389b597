// RoIPool (Girshick, "Fast R-CNN", 2015) snaps a box to whole cells, cuts it
// into bins that are rounded outwards, and takes the maximum of each.
#pragma once

#include <cfloat>

#include "geometry.h"

namespace roi_ops {

// The argmax of a bin that has no maximum.
constexpr int kNoCell = -1;

// A cell wins its bin only with a value above this, so NaN never does.
constexpr float kPoolFloor = -FLT_MAX;

// The cells of one bin along one axis, clipped to the map.
template <typename T>
ROI_HOST_DEVICE Range pool_window(T from, T to, int bin, int bins, int cells) {
  const int start = static_cast<int>(std::round(from));
  const int length = static_cast<int>(std::round(to)) - start + 1;
  const T bin_size = static_cast<T>(length > 1 ? length : 1) / bins;
  const int first = static_cast<int>(std::floor(bin * bin_size));
  const int last = static_cast<int>(std::ceil((bin + 1) * bin_size));
  return {clamp_index(start + first, cells), clamp_index(start + last, cells)};
}

// The backward op can be called with any argmax, so it checks each one.
ROI_HOST_DEVICE bool is_cell(int argmax, const Shape& shape) {
  return argmax >= 0 && argmax < shape.cells();
}

} // namespace roi_ops
