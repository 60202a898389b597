// How the CUDA kernels share out the bins.
//
// A thread takes one bin of one box for several channels, so it works out the
// geometry once and has several loads in flight. The grid runs through all
// boxes for one group of channels before it starts the next, which keeps that
// group's planes in the L2 cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "../geometry.h"

namespace roi_ops {

constexpr int kThreads = 256;
constexpr int kThreadChannels = 8;
constexpr int64_t kMaxGridColumns = 1 << 22;
constexpr int64_t kMaxGridRows = 65535;

inline int64_t ceil_div(int64_t total, int64_t part) {
  return (total + part - 1) / part;
}

// A grid's sides are limited, so the kernels loop over what is left.
inline dim3 capped_grid(int64_t x, int64_t y, int64_t z = 1) {
  return dim3(
      static_cast<unsigned>(std::min(x, kMaxGridColumns)),
      static_cast<unsigned>(std::min(y, kMaxGridRows)),
      static_cast<unsigned>(z));
}

// How many threads and channels go with one bin.
struct BinLayout {
  int thread_channels = kThreadChannels;
  int channel_bits = 0; // 2^n neighbouring threads take neighbouring channels
  int sample_bits = 0; // 2^n neighbouring threads have the same task

  // Neighbouring threads should read neighbouring memory, so they go across
  // the channels where the input is channels-last.
  static BinLayout
  reading(const Shape& shape, const Strides& strides, int bits) {
    const bool across = strides.channel == 1 && shape.channels >= (1 << bits) &&
        (shape.bins() << bits) <= kMaxPlane;
    return {kThreadChannels, across ? bits : 0, 0};
  }
};

struct BinTask {
  int64_t box;
  int ph;
  int pw;
  int64_t channel; // the first one
  int channel_step;
  int channel_count; // 0 for a thread that has nothing to do
  int64_t output; // the offset of the first channel's bin
};

// The boxes and channels of one launch. It is small enough that a thread finds
// its task with 32-bit divisions, which cost a fraction of 64-bit ones.
struct BinTasks {
  BinLayout layout;
  dim3 grid;
  int64_t first_box;
  int64_t end_box;
  int64_t first_channel;

  __device__ BinTask of_this_thread(const Shape& shape) const {
    const unsigned thread =
        (blockIdx.x * kThreads + threadIdx.x) >> layout.sample_bits;
    const int lanes = 1 << layout.channel_bits;
    const unsigned item = thread >> layout.channel_bits;
    const unsigned bins = static_cast<unsigned>(shape.bins());
    const unsigned width = static_cast<unsigned>(shape.pooled_width);
    const unsigned bin = item % bins;
    const int64_t box = first_box + item / bins;
    const int64_t channel = first_channel +
        blockIdx.y * layout.thread_channels * lanes + (thread & (lanes - 1));
    const int64_t left =
        (shape.channels - channel + lanes - 1) >> layout.channel_bits;
    return {
        box,
        static_cast<int>(bin / width),
        static_cast<int>(bin % width),
        channel,
        lanes,
        box < end_box ? clamp_index(left, layout.thread_channels) : 0,
        (box * shape.channels + channel) * bins + bin};
  }
};

// The launches that cover every bin: one, unless the output is huge.
inline std::vector<BinTasks> bin_launches(
    const Shape& shape,
    const BinLayout& layout) {
  const int64_t box_threads = shape.bins()
      << (layout.channel_bits + layout.sample_bits);
  const int64_t group = layout.thread_channels << layout.channel_bits;
  const int64_t most_boxes = std::max<int64_t>(kMaxPlane / box_threads, 1);
  std::vector<BinTasks> launches;
  for (int64_t box = 0; box < shape.boxes; box += most_boxes) {
    const int64_t end = std::min(box + most_boxes, shape.boxes);
    for (int64_t channel = 0; channel < shape.channels;
         channel += kMaxGridRows * group) {
      const dim3 grid = capped_grid(
          ceil_div((end - box) * box_threads, kThreads),
          ceil_div(shape.channels - channel, group));
      launches.push_back({layout, grid, box, end, channel});
    }
  }
  return launches;
}

} // namespace roi_ops
