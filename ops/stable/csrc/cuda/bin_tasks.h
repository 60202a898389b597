// How the CUDA kernels share out the bins.
//
// A thread takes one bin of one box for several channels, so it works out the
// geometry once and has several loads in flight. The grid runs through all
// boxes for one group of channels before it starts the next, which keeps that
// group's planes in the L2 cache.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../geometry.h"

namespace roi_ops {

constexpr int kThreads = 256;
constexpr int kThreadChannels = 8;

inline int64_t ceil_div(int64_t total, int64_t part) {
  return (total + part - 1) / part;
}

// A grid's sides are limited, so the kernels loop over what is left.
inline dim3 capped_grid(int64_t x, int64_t y, int64_t z = 1) {
  return dim3(
      static_cast<unsigned>(std::min<int64_t>(x, 1 << 22)),
      static_cast<unsigned>(std::min<int64_t>(y, 65535)),
      static_cast<unsigned>(z));
}

struct BinTask {
  int64_t box;
  int ph;
  int pw;
  int64_t channel; // the first one
  int channel_step;
  int channel_count;
  int64_t output; // the offset of the first channel's bin
};

class BinTasks {
 public:
  // Neighbouring threads read neighbouring memory: they take neighbouring bins,
  // or neighbouring channels where the input is channels-last.
  BinTasks(const Shape& shape, bool channels_last)
      : shape_(shape),
        lane_bits_(channels_last && shape.channels >= 8 ? 3 : 0) {}

  dim3 grid() const {
    return capped_grid(
        ceil_div((shape_.boxes * shape_.bins()) << lane_bits_, kThreads),
        ceil_div(shape_.channels, kThreadChannels << lane_bits_));
  }

  // Calls run(task) for each task of this thread.
  template <typename Run>
  __device__ void for_each(const Run& run) const {
    const int lanes = 1 << lane_bits_;
    const int64_t group = kThreadChannels * lanes;
    const int64_t items = (shape_.boxes * shape_.bins()) << lane_bits_;
    const int width = static_cast<int>(shape_.pooled_width);
    for (int64_t item = int64_t{blockIdx.x} * kThreads + threadIdx.x;
         item < items;
         item += int64_t{gridDim.x} * kThreads) {
      const int64_t box = (item >> lane_bits_) / shape_.bins();
      const int bin = (item >> lane_bits_) - box * shape_.bins();
      for (int64_t channel = blockIdx.y * group + (item & (lanes - 1));
           channel < shape_.channels;
           channel += gridDim.y * group) {
        const int64_t left =
            (shape_.channels - channel + lanes - 1) >> lane_bits_;
        run(BinTask{
            box,
            bin / width,
            bin % width,
            channel,
            lanes,
            clamp_index(left, kThreadChannels),
            (box * shape_.channels + channel) * shape_.bins() + bin});
      }
    }
  }

 private:
  Shape shape_;
  int lane_bits_;
};

} // namespace roi_ops
