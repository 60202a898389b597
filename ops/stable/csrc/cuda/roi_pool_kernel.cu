#define USE_CUDA 1

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch_v2.h>

#include <tuple>

#include "../roi_pool_geometry.h"
#include "../stable_compat.h"
#include "../stable_compat_gpu.h"
#include "bin_tasks.h"

namespace roi_ops {
namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

constexpr int kChannelBits = 2;
constexpr int kCellsAtOnce = 4;

constexpr int kBandThreads = 512;
constexpr int kListedBoxes = 1024;
constexpr int kBoxesAtOnce = 4;
// With the list of boxes, this fits the 48 KB that every GPU gives a block.
constexpr int64_t kMaxBandBytes = 45 * 1024;
constexpr int64_t kMaxBands = 8; // each reads all of its plane's bins again
constexpr int64_t kMinBlocks = 128; // fewer leave the GPU idle

template <typename scalar_t, typename T>
__global__ void __launch_bounds__(kThreads, 3) pool_kernel(
    const BinTasks tasks,
    const Shape shape,
    const Strides strides,
    const T spatial_scale,
    const scalar_t* __restrict__ input,
    const scalar_t* __restrict__ rois,
    scalar_t* __restrict__ output,
    int* __restrict__ argmax) {
  const BinTask task = tasks.of_this_thread(shape);
  if (task.channel_count == 0) {
    return;
  }
  const Box<T> box = read_box(rois, task.box, spatial_scale, shape);
  const int height = box.valid() ? shape.height : 0;
  const Range rows =
      pool_window(box.y1, box.y2, task.ph, shape.pooled_height, height);
  const Range columns =
      pool_window(box.x1, box.x2, task.pw, shape.pooled_width, shape.width);
  const int cells = rows.size() * columns.size();

  // Past the last channel or cell, a thread reads that one again, which cannot
  // change a maximum. A branch would stall the loads.
  const scalar_t* planes[kThreadChannels];
  T best[kThreadChannels];
  int winner[kThreadChannels];
  int64_t plane = box.image * strides.image + task.channel * strides.channel;
  const int64_t step = task.channel_step * strides.channel;
#pragma unroll
  for (int c = 0; c < kThreadChannels; ++c) {
    planes[c] = input + plane;
    plane += c + 1 < task.channel_count ? step : 0;
    best[c] = cells == 0 ? T(0) : T(kPoolFloor);
    winner[c] = kNoCell;
  }

  // One loop over rows and columns, so that windows of any shape keep step.
  int y = rows.first;
  int x = columns.first;
#pragma unroll 1
  for (int left = cells; left > 0; left -= kCellsAtOnce) {
    int64_t offset[kCellsAtOnce];
    int index[kCellsAtOnce];
#pragma unroll
    for (int i = 0; i < kCellsAtOnce; ++i) {
      offset[i] = y * strides.row + x * strides.column;
      index[i] = y * static_cast<int>(shape.width) + x;
      if (i + 1 < left && ++x == columns.last) {
        x = columns.first;
        ++y;
      }
    }
#pragma unroll
    for (int c = 0; c < kThreadChannels; ++c) {
#pragma unroll
      for (int i = 0; i < kCellsAtOnce; ++i) {
        const T value = static_cast<T>(planes[c][offset[i]]);
        if (value > best[c]) {
          best[c] = value;
          winner[c] = index[i];
        }
      }
    }
  }

#pragma unroll
  for (int c = 0; c < kThreadChannels; ++c) {
    if (c < task.channel_count) {
      const int64_t bin = task.output + c * task.channel_step * shape.bins();
      output[bin] = static_cast<scalar_t>(best[c]);
      argmax[bin] = winner[c];
    }
  }
}

// Adds the gradient of each bin to the cell that won it.
template <typename scalar_t>
__global__ void __launch_bounds__(kThreads) route_kernel(
    const BinTasks tasks,
    const Shape shape,
    const scalar_t* __restrict__ grad,
    const scalar_t* __restrict__ rois,
    const int* __restrict__ argmax,
    scalar_t* grad_input) {
  using T = stable_compat::opmath_type<scalar_t>;
  const BinTask task = tasks.of_this_thread(shape);
  if (task.channel_count == 0) {
    return;
  }
  scalar_t value[kThreadChannels];
  int winner[kThreadChannels];
  int64_t bin = task.output;
#pragma unroll
  for (int c = 0; c < kThreadChannels; ++c) {
    value[c] = grad[bin];
    winner[c] = argmax[bin];
    bin += c + 1 < task.channel_count ? shape.bins() : 0;
  }

  const int64_t numel = shape.images * shape.channels * shape.cells();
  const int64_t image = image_of<T>(rois + task.box * kRoiColumns, shape);
  int64_t plane = (image * shape.channels + task.channel) * shape.cells();
#pragma unroll
  for (int c = 0; c < kThreadChannels; ++c) {
    if (image >= 0 && c < task.channel_count && is_cell(winner[c], shape)) {
      stable_compat::fast_atomic_add(
          grad_input, plane + winner[c], numel, value[c], true);
    }
    plane += shape.cells();
  }
}

// The same without global atomics, and without clearing the result first: a
// block sums one band of one plane in shared memory, and writes it once.
// The grid has bands along x, channels along y and images along z.
template <typename scalar_t>
__global__ void __launch_bounds__(kBandThreads, 4) route_band_kernel(
    const Shape shape,
    const int band_cells,
    const scalar_t* __restrict__ grad,
    const scalar_t* __restrict__ rois,
    const int* __restrict__ argmax,
    scalar_t* __restrict__ grad_input) {
  using T = stable_compat::opmath_type<scalar_t>;
  extern __shared__ double storage[];
  __shared__ uint16_t listed[kListedBoxes]; // boxes of this image
  __shared__ int listed_count;
  T* sums = reinterpret_cast<T*>(storage);
  const unsigned first_cell = blockIdx.x * band_cells;
  const unsigned cells = clamp_index(shape.cells() - first_cell, band_cells);
  for (unsigned cell = threadIdx.x; cell < cells; cell += kBandThreads) {
    sums[cell] = 0;
  }

  // A team of threads takes a box at a time, with one bin for each thread.
  const int bins = static_cast<int>(shape.bins());
  const int team_size = min(bins, kBandThreads);
  const int teams = kBandThreads / team_size;
  const int team = threadIdx.x / team_size;
  const int64_t box_stride = shape.channels * bins;
  for (int64_t first = 0; first < shape.boxes; first += kListedBoxes) {
    __syncthreads();
    if (threadIdx.x == 0) {
      listed_count = 0;
    }
    __syncthreads();
    const int boxes = clamp_index(shape.boxes - first, kListedBoxes);
    for (int k = threadIdx.x; k < boxes; k += kBandThreads) {
      if (image_of<T>(rois + (first + k) * kRoiColumns, shape) == blockIdx.z) {
        listed[atomicAdd(&listed_count, 1)] = static_cast<uint16_t>(k);
      }
    }
    __syncthreads();

    const int count = team < teams ? listed_count : 0;
    for (int bin = threadIdx.x % team_size; bin < bins; bin += team_size) {
      const int64_t base = first * box_stride + blockIdx.y * shape.bins() + bin;
      for (int next = team; next < count; next += teams * kBoxesAtOnce) {
        unsigned cell[kBoxesAtOnce]; // wraps round for a cell before the band
        T value[kBoxesAtOnce];
#pragma unroll
        for (int i = 0; i < kBoxesAtOnce; ++i) {
          const int place = next + i * teams;
          const int64_t at = base + listed[min(place, count - 1)] * box_stride;
          const unsigned winner = argmax[at];
          cell[i] = place < count ? winner - first_cell : cells;
          value[i] = static_cast<T>(grad[at]);
        }
#pragma unroll
        for (int i = 0; i < kBoxesAtOnce; ++i) {
          // Testing the value too makes both loads go out before the branch.
          if ((cell[i] < cells) & (value[i] != 0)) {
            stable_compat::atomic_add(sums + cell[i], value[i]);
          }
        }
      }
    }
  }
  __syncthreads();

  const int64_t plane = blockIdx.z * shape.channels + blockIdx.y;
  scalar_t* band = grad_input + plane * shape.cells() + first_cell;
#pragma unroll 4
  for (unsigned cell = threadIdx.x; cell < cells; cell += kBandThreads) {
    band[cell] = static_cast<scalar_t>(sums[cell]);
  }
}

// How many bands a plane is cut into, or 0 where route_kernel is the better.
int64_t band_count(const Shape& shape, int64_t sum_bytes) {
  const int64_t bands = ceil_div(shape.cells() * sum_bytes, kMaxBandBytes);
  const bool pays = shape.boxes > 0 && bands <= kMaxBands &&
      shape.images * shape.channels * bands >= kMinBlocks;
  const bool fits = std::max(shape.images, shape.channels) <= kMaxGridRows;
  return pays && fits ? bands : 0;
}

void check_inputs(const Tensor& maps, const Tensor& rois) {
  STD_TORCH_CHECK(
      maps.dim() == 4,
      "expected a 4-dimensional tensor, got ",
      stable_compat::show(maps.sizes()));
  STD_TORCH_CHECK(
      rois.dim() == 2 && rois.size(1) == kRoiColumns,
      "rois must have shape [K, 5], got ",
      stable_compat::show(rois.sizes()));
  STD_TORCH_CHECK(
      rois.device() == maps.device(), "all tensors must be on the same device");
  STD_TORCH_CHECK(
      rois.scalar_type() == maps.scalar_type(),
      "rois must have dtype ",
      maps.scalar_type(),
      ", got ",
      rois.scalar_type());
}

std::tuple<Tensor, Tensor> roi_pool_forward(
    const Tensor& input,
    const Tensor& rois,
    double spatial_scale,
    int64_t pooled_height,
    int64_t pooled_width) {
  check_inputs(input, rois);
  const Shape shape{
      input.size(0),
      input.size(1),
      input.size(2),
      input.size(3),
      rois.size(0),
      pooled_height,
      pooled_width};
  STD_TORCH_CHECK(shape.is_supported(), kUnsupportedShape);

  const stable_compat::CUDAGuard device_guard(input.device());
  Tensor output = stable_compat::empty_on(
      input, {shape.boxes, shape.channels, pooled_height, pooled_width});
  Tensor argmax =
      stable_compat::empty_on(input, output.sizes(), ScalarType::Int);
  if (output.numel() == 0) {
    return std::make_tuple(output, argmax);
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const BinLayout layout = BinLayout::reading(shape, strides, kChannelBits);
  const Tensor boxes = stable_compat::contiguous(rois);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      input.scalar_type(),
      "roi_pool_forward",
      ([&] {
        for (const BinTasks& tasks : bin_launches(shape, layout)) {
          pool_kernel<<<tasks.grid, kThreads, 0, stream>>>(
              tasks,
              shape,
              strides,
              static_cast<stable_compat::opmath_type<scalar_t>>(spatial_scale),
              input.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              output.mutable_data_ptr<scalar_t>(),
              argmax.mutable_data_ptr<int>());
        }
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return std::make_tuple(output, argmax);
}

Tensor roi_pool_backward(
    const Tensor& grad,
    const Tensor& rois,
    const Tensor& argmax,
    int64_t batch_size,
    int64_t height,
    int64_t width) {
  check_inputs(grad, rois);
  STD_TORCH_CHECK(
      grad.size(0) == rois.size(0), "grad must have one row per box");
  const Shape shape{
      batch_size,
      grad.size(1),
      height,
      width,
      rois.size(0),
      grad.size(2),
      grad.size(3)};
  STD_TORCH_CHECK(shape.is_supported(), kUnsupportedShape);
  STD_TORCH_CHECK(
      argmax.sizes().equals(grad.sizes()) &&
          argmax.scalar_type() == ScalarType::Int &&
          argmax.device() == grad.device(),
      "argmax must be an int32 tensor of the shape and device of grad");

  const stable_compat::CUDAGuard device_guard(grad.device());
  const int64_t sum_bytes =
      std::max<int64_t>(static_cast<int64_t>(grad.element_size()), 4);
  const int64_t bands = band_count(shape, sum_bytes);
  Tensor grad_input = bands > 0
      ? stable_compat::empty_on(
            grad, {batch_size, shape.channels, height, width})
      : stable_compat::zeroed_on(
            grad, {batch_size, shape.channels, height, width});
  if (grad.numel() == 0) {
    return grad_input;
  }

  const Tensor bins = stable_compat::contiguous(grad);
  const Tensor boxes = stable_compat::contiguous(rois);
  const Tensor winners = stable_compat::contiguous(argmax);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      grad.scalar_type(),
      "roi_pool_backward",
      ([&] {
        if (bands > 0) {
          const int cells = static_cast<int>(ceil_div(shape.cells(), bands));
          const dim3 grid = capped_grid(bands, shape.channels, shape.images);
          route_band_kernel<<<grid, kBandThreads, cells * sum_bytes, stream>>>(
              shape,
              cells,
              bins.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              winners.const_data_ptr<int>(),
              grad_input.mutable_data_ptr<scalar_t>());
          return;
        }
        for (const BinTasks& tasks : bin_launches(shape, BinLayout{})) {
          route_kernel<<<tasks.grid, kThreads, 0, stream>>>(
              tasks,
              shape,
              bins.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              winners.const_data_ptr<int>(),
              grad_input.mutable_data_ptr<scalar_t>());
        }
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return grad_input;
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, CUDA, m) {
  m.impl("roi_pool", TORCH_BOX(&roi_pool_forward));
  m.impl("_roi_pool_backward", TORCH_BOX(&roi_pool_backward));
}

} // namespace roi_ops
