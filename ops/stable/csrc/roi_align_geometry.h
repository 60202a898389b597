// RoIAlign (He et al., "Mask R-CNN", 2017) averages bilinear samples taken on a
// regular grid in each bin. A sample's weight is the product of a weight along
// y and one along x, so all geometry is worked out one axis at a time.
#pragma once

#include "geometry.h"

namespace roi_ops {

template <typename T>
struct AlignOptions {
  AlignOptions(double scale, int64_t ratio, bool aligned)
      : spatial_scale(static_cast<T>(scale)),
        sampling_ratio(clamp_index(ratio, kMaxCoordinate)),
        aligned(aligned) {}

  T spatial_scale;
  int sampling_ratio; // samples per bin and axis; one per cell if not positive
  bool aligned; // whether cell centres lie at 0.5, 1.5, ...
};

// The two cells that a sample lies between.
template <typename T>
struct Sample {
  bool inside;
  int low;
  int high;
  T low_weight;
  T high_weight;
};

template <typename T>
class AlignAxis {
 public:
  ROI_HOST_DEVICE
  AlignAxis(T from, T to, int bins, int cells, const AlignOptions<T>& options)
      : bins_(bins), cells_(cells) {
    const T shift = options.aligned ? T(0.5) : T(0);
    start_ = from - shift;
    T length = (to - shift) - start_;
    if (!options.aligned && length < 1) {
      length = 1;
    }
    bin_size_ = length / bins;
    samples_ = options.sampling_ratio > 0
        ? options.sampling_ratio
        : clamp_index(std::ceil(bin_size_), 2 * kMaxCoordinate);
  }

  ROI_HOST_DEVICE int samples_per_bin() const {
    return samples_;
  }

  // A bin's samples, less those far off the map: a huge box costs no more than
  // one that covers the map.
  ROI_HOST_DEVICE Range samples_of(int bin) const {
    if (samples_ <= kFewSamples) {
      return {0, samples_};
    }
    return overlap(
        start_ + bin * bin_size_, bin_size_ / samples_, samples_, -1, cells_);
  }

  // A sample up to one cell off the map takes the value at the edge. One that
  // is further out counts as zero.
  ROI_HOST_DEVICE Sample<T> sample(int bin, int index) const {
    const T position =
        start_ + bin * bin_size_ + (index + T(0.5)) * bin_size_ / samples_;
    const int low = clamp_index(position, cells_ - 1);
    const bool at_end = low == cells_ - 1;
    const T fraction = at_end || position < 0 ? T(0) : position - low;
    const bool inside = position >= -1 && position <= cells_;
    return {inside, low, at_end ? low : low + 1, 1 - fraction, fraction};
  }

  // Every cell that a sample of the box can touch.
  ROI_HOST_DEVICE Range footprint() const {
    const T end = start_ + bins_ * bin_size_;
    const T margin = samples_ > 0 ? bin_size_ / (2 * samples_) : T(0);
    const T first = bin_size_ < 0 ? end - margin : start_ + margin;
    const T last = bin_size_ < 0 ? start_ + margin : end - margin;
    return {
        clamp_index(first, cells_ - 1), clamp_index(last + 1, cells_ - 1) + 1};
  }

  // Every bin that can have a sample next to the cell.
  ROI_HOST_DEVICE Range bins_near(int cell) const {
    return overlap(start_, bin_size_, bins_, cell - 1, cell + 1);
  }

  // The cell's weight, summed over the samples of the bin.
  ROI_HOST_DEVICE T weight(int bin, int cell) const {
    T total = 0;
    const Range samples = samples_ <= kFewSamples
        ? Range{0, samples_}
        : overlap(
              start_ + bin * bin_size_,
              bin_size_ / samples_,
              samples_,
              cell - 1,
              cell + 1);
    for (int index = samples.first; index < samples.last; ++index) {
      const Sample<T> s = sample(bin, index);
      total += s.inside && s.low == cell ? s.low_weight : T(0);
      total += s.inside && s.high == cell ? s.high_weight : T(0);
    }
    return total;
  }

 private:
  // Up to this many, visiting every sample is cheaper than choosing among them.
  static constexpr int kFewSamples = 4;

  // Of `count` intervals of length `step` from `origin`, those that meet
  // [low, high].
  ROI_HOST_DEVICE static Range
  overlap(T origin, T step, int count, int low, int high) {
    if (step <= 0) {
      return {0, count};
    }
    return {
        clamp_index((low - origin) / step, count),
        clamp_index((high - origin) / step + 1, count)};
  }

  T start_;
  T bin_size_;
  int samples_;
  int bins_;
  int cells_;
};

template <typename T>
struct AlignBox {
  ROI_HOST_DEVICE
  AlignBox(
      const Box<T>& box,
      const Shape& shape,
      const AlignOptions<T>& options)
      : y(box.y1, box.y2, shape.pooled_height, shape.height, options),
        x(box.x1, box.x2, shape.pooled_width, shape.width, options) {}

  // The share of one sample in its bin's mean.
  ROI_HOST_DEVICE T sample_share() const {
    const T count = static_cast<T>(y.samples_per_bin()) * x.samples_per_bin();
    return count > 0 ? 1 / count : T(0);
  }

  AlignAxis<T> y;
  AlignAxis<T> x;
};

} // namespace roi_ops
