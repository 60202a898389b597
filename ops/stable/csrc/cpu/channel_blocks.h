// The CPU kernels give each thread its own channels, so no two threads write
// the same cell and the results do not depend on the number of threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "../geometry.h"

namespace roi_ops {

// Channels that go through a box together and share its index arithmetic.
constexpr int kBlockChannels = 8;

// The fewest channels that are worth a thread.
inline int64_t channel_grain(const Shape& shape) {
  constexpr int64_t kMinBins = 4096;
  return 1 + kMinBins / std::max<int64_t>(shape.boxes * shape.bins(), 1);
}

// Calls visit(first, count) for blocks that cover the channels [begin, end).
// `count` is a compile-time constant, so that sums can stay in registers.
template <typename Visit>
void for_each_block(int64_t begin, int64_t end, const Visit& visit) {
  for (; begin + kBlockChannels <= end; begin += kBlockChannels) {
    visit(begin, std::integral_constant<int, kBlockChannels>{});
  }
  for (; begin < end; ++begin) {
    visit(begin, std::integral_constant<int, 1>{});
  }
}

} // namespace roi_ops
