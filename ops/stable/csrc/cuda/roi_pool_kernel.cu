#ifndef USE_CUDA
#define USE_CUDA
#endif

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch_v2.h>
#include <torch/headeronly/core/ScalarType.h>
#include <torch/headeronly/util/Exception.h>

#include <tuple>

#include "../roi_pool_geometry.h"
#include "../stable_compat.h"
#include "../stable_compat_gpu.h"
#include "bin_tasks.h"

namespace roi_ops {
namespace {

constexpr int kPlaneThreads = 512;
constexpr int kBoxThreads = 32;
constexpr size_t kMaxPlaneBytes = 48 * 1024; // what every GPU gives a block
constexpr int64_t kMinPlanes = 128; // fewer blocks leave the GPU idle

template <typename scalar_t, typename T>
__global__ void __launch_bounds__(kThreads) pool_kernel(
    const BinTasks tasks,
    const Shape shape,
    const Strides strides,
    const T spatial_scale,
    const scalar_t* __restrict__ input,
    const scalar_t* __restrict__ rois,
    scalar_t* __restrict__ output,
    int* __restrict__ argmax) {
  tasks.for_each([&](const BinTask& task) {
    const Box<T> box = read_box(rois, task.box, spatial_scale, shape);
    const int height = box.valid() ? shape.height : 0;
    const Range rows =
        pool_window(box.y1, box.y2, task.ph, shape.pooled_height, height);
    const Range columns =
        pool_window(box.x1, box.x2, task.pw, shape.pooled_width, shape.width);
    const bool empty = rows.size() == 0 || columns.size() == 0;
    const int64_t first =
        box.image * strides.image + task.channel * strides.channel;
    const int64_t step = task.channel_step * strides.channel;

    T best[kThreadChannels];
    int winner[kThreadChannels];
#pragma unroll
    for (int c = 0; c < kThreadChannels; ++c) {
      best[c] = empty ? T(0) : T(kPoolFloor);
      winner[c] = kNoCell;
    }
    for (int y = rows.first; y < rows.last; ++y) {
      for (int x = columns.first; x < columns.last; ++x) {
        const scalar_t* cell =
            input + first + y * strides.row + x * strides.column;
        const int index = y * static_cast<int>(shape.width) + x;
#pragma unroll
        for (int c = 0; c < kThreadChannels; ++c) {
          const T value = static_cast<T>(*cell);
          if (value > best[c]) {
            best[c] = value;
            winner[c] = index;
          }
          // Past the last channel, read it again: a branch would stall the
          // loads.
          cell += c + 1 < task.channel_count ? step : 0;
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
  });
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
  const int64_t numel = shape.images * shape.channels * shape.cells();
  tasks.for_each([&](const BinTask& task) {
    scalar_t value[kThreadChannels];
    int winner[kThreadChannels];
    int64_t bin = task.output;
#pragma unroll
    for (int c = 0; c < kThreadChannels; ++c) {
      value[c] = grad[bin];
      winner[c] = argmax[bin];
      bin += c + 1 < task.channel_count ? task.channel_step * shape.bins() : 0;
    }

    const int64_t image = image_of<T>(rois + task.box * kRoiColumns, shape);
    int64_t plane = (image * shape.channels + task.channel) * shape.cells();
#pragma unroll
    for (int c = 0; c < kThreadChannels; ++c) {
      if (image >= 0 && c < task.channel_count && is_cell(winner[c], shape)) {
        stable_compat::fast_atomic_add(
            grad_input, plane + winner[c], numel, value[c], true);
      }
      plane += task.channel_step * shape.cells();
    }
  });
}

// The same for small maps, where the boxes crowd on the same cells: a block
// sums one whole plane in shared memory, and needs no global atomics.
template <typename scalar_t>
__global__ void __launch_bounds__(kPlaneThreads) route_plane_kernel(
    const Shape shape,
    const scalar_t* __restrict__ grad,
    const scalar_t* __restrict__ rois,
    const int* __restrict__ argmax,
    scalar_t* __restrict__ grad_input) {
  using T = stable_compat::opmath_type<scalar_t>;
  extern __shared__ double storage[];
  T* sums = reinterpret_cast<T*>(storage);
  const int cells = static_cast<int>(shape.cells());
  for (int64_t plane = blockIdx.x; plane < shape.images * shape.channels;
       plane += gridDim.x) {
    const int64_t image = plane / shape.channels;
    const int64_t channel = plane % shape.channels;
    for (int cell = threadIdx.x; cell < cells; cell += kPlaneThreads) {
      sums[cell] = 0;
    }
    __syncthreads();
    for (int64_t k = threadIdx.x / kBoxThreads; k < shape.boxes;
         k += kPlaneThreads / kBoxThreads) {
      if (image_of<T>(rois + k * kRoiColumns, shape) != image) {
        continue;
      }
      const int64_t first = (k * shape.channels + channel) * shape.bins();
      for (int bin = threadIdx.x % kBoxThreads; bin < shape.bins();
           bin += kBoxThreads) {
        const int winner = argmax[first + bin];
        const T value = static_cast<T>(grad[first + bin]);
        // Testing the value too makes both loads go out before the branch.
        if (is_cell(winner, shape) & (value != 0)) {
          stable_compat::atomic_add(sums + winner, value);
        }
      }
    }
    __syncthreads();
    for (int cell = threadIdx.x; cell < cells; cell += kPlaneThreads) {
      grad_input[plane * cells + cell] = static_cast<scalar_t>(sums[cell]);
    }
  }
}

void check_inputs(
    const torch::stable::Tensor& maps,
    const torch::stable::Tensor& rois) {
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

std::tuple<torch::stable::Tensor, torch::stable::Tensor> roi_pool_forward(
    const torch::stable::Tensor& input,
    const torch::stable::Tensor& rois,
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
  torch::stable::Tensor output = stable_compat::empty_on(
      input, {shape.boxes, shape.channels, pooled_height, pooled_width});
  torch::stable::Tensor argmax = stable_compat::empty_on(
      input, output.sizes(), torch::headeronly::ScalarType::Int);
  if (output.numel() == 0) {
    return std::make_tuple(output, argmax);
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const BinTasks tasks(shape, strides.channel == 1);
  const torch::stable::Tensor boxes = stable_compat::contiguous(rois);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      input.scalar_type(),
      "roi_pool_forward",
      ([&] {
        pool_kernel<<<tasks.grid(), kThreads, 0, stream>>>(
            tasks,
            shape,
            strides,
            static_cast<stable_compat::opmath_type<scalar_t>>(spatial_scale),
            input.const_data_ptr<scalar_t>(),
            boxes.const_data_ptr<scalar_t>(),
            output.mutable_data_ptr<scalar_t>(),
            argmax.mutable_data_ptr<int>());
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      torch::headeronly::ScalarType::Half,
      torch::headeronly::ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return std::make_tuple(output, argmax);
}

torch::stable::Tensor roi_pool_backward(
    const torch::stable::Tensor& grad,
    const torch::stable::Tensor& rois,
    const torch::stable::Tensor& argmax,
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
          argmax.scalar_type() == torch::headeronly::ScalarType::Int &&
          argmax.device() == grad.device(),
      "argmax must be an int32 tensor of the shape and device of grad");

  const stable_compat::CUDAGuard device_guard(grad.device());
  torch::stable::Tensor grad_input = stable_compat::zeros_on(
      grad, {batch_size, shape.channels, height, width});
  if (grad.numel() == 0) {
    return grad_input;
  }

  const BinTasks tasks(shape, /*channels_last=*/false);
  const int64_t planes = shape.images * shape.channels;
  const torch::stable::Tensor bins = stable_compat::contiguous(grad);
  const torch::stable::Tensor boxes = stable_compat::contiguous(rois);
  const torch::stable::Tensor winners = stable_compat::contiguous(argmax);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      grad.scalar_type(),
      "roi_pool_backward",
      ([&] {
        const size_t plane_bytes =
            shape.cells() * sizeof(stable_compat::opmath_type<scalar_t>);
        if (plane_bytes <= kMaxPlaneBytes && planes >= kMinPlanes) {
          const dim3 grid = capped_grid(planes, 1);
          route_plane_kernel<<<grid, kPlaneThreads, plane_bytes, stream>>>(
              shape,
              bins.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              winners.const_data_ptr<int>(),
              grad_input.mutable_data_ptr<scalar_t>());
        } else {
          route_kernel<<<tasks.grid(), kThreads, 0, stream>>>(
              tasks,
              shape,
              bins.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              winners.const_data_ptr<int>(),
              grad_input.mutable_data_ptr<scalar_t>());
        }
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      torch::headeronly::ScalarType::Half,
      torch::headeronly::ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return grad_input;
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, CUDA, m) {
  m.impl("roi_pool", TORCH_BOX(&roi_pool_forward));
  m.impl("_roi_pool_backward", TORCH_BOX(&roi_pool_backward));
}

} // namespace roi_ops
