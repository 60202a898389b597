#include <ATen/Context.h>
#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>
#include <ATen/cuda/Atomic.cuh>
#include <ATen/native/cuda/KernelUtils.cuh>

#include <tuple>

#include "../roi_pool_geometry.h"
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
  using T = at::opmath_type<scalar_t>;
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
        at::native::fastAtomicAdd(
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
  using T = at::opmath_type<scalar_t>;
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
          gpuAtomicAdd(sums + winner, value);
        }
      }
    }
    __syncthreads();
    for (int cell = threadIdx.x; cell < cells; cell += kPlaneThreads) {
      grad_input[plane * cells + cell] = static_cast<scalar_t>(sums[cell]);
    }
  }
}

void check_inputs(const at::Tensor& maps, const at::Tensor& rois) {
  TORCH_CHECK(
      maps.dim() == 4, "expected a 4-dimensional tensor, got ", maps.sizes());
  TORCH_CHECK(
      rois.dim() == 2 && rois.size(1) == kRoiColumns,
      "rois must have shape [K, 5], got ",
      rois.sizes());
  TORCH_CHECK(
      rois.device() == maps.device(), "all tensors must be on the same device");
  TORCH_CHECK(
      rois.scalar_type() == maps.scalar_type(),
      "rois must have dtype ",
      maps.scalar_type(),
      ", got ",
      rois.scalar_type());
}

std::tuple<at::Tensor, at::Tensor> roi_pool_forward(
    const at::Tensor& input,
    const at::Tensor& rois,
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
  TORCH_CHECK(shape.is_supported(), kUnsupportedShape);

  const c10::cuda::CUDAGuard device_guard(input.device());
  at::Tensor output = at::empty(
      {shape.boxes, shape.channels, pooled_height, pooled_width},
      input.options());
  at::Tensor argmax =
      at::empty(output.sizes(), input.options().dtype(at::kInt));
  if (output.numel() == 0) {
    return std::make_tuple(output, argmax);
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const BinTasks tasks(shape, strides.channel == 1);
  const at::Tensor boxes = rois.contiguous();
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, input.scalar_type(), "roi_pool_forward", [&] {
        pool_kernel<<<tasks.grid(), kThreads, 0, stream>>>(
            tasks,
            shape,
            strides,
            static_cast<at::opmath_type<scalar_t>>(spatial_scale),
            input.const_data_ptr<scalar_t>(),
            boxes.const_data_ptr<scalar_t>(),
            output.data_ptr<scalar_t>(),
            argmax.data_ptr<int>());
      });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return std::make_tuple(output, argmax);
}

at::Tensor roi_pool_backward(
    const at::Tensor& grad,
    const at::Tensor& rois,
    const at::Tensor& argmax,
    int64_t batch_size,
    int64_t height,
    int64_t width) {
  check_inputs(grad, rois);
  TORCH_CHECK(grad.size(0) == rois.size(0), "grad must have one row per box");
  const Shape shape{
      batch_size,
      grad.size(1),
      height,
      width,
      rois.size(0),
      grad.size(2),
      grad.size(3)};
  TORCH_CHECK(shape.is_supported(), kUnsupportedShape);
  TORCH_CHECK(
      argmax.sizes() == grad.sizes() && argmax.scalar_type() == at::kInt &&
          argmax.device() == grad.device(),
      "argmax must be an int32 tensor of the shape and device of grad");

  const c10::cuda::CUDAGuard device_guard(grad.device());
  at::Tensor grad_input =
      at::zeros({batch_size, shape.channels, height, width}, grad.options());
  if (grad.numel() == 0) {
    return grad_input;
  }

  // Several bins can add to the same cell, in no fixed order.
  at::globalContext().alertNotDeterministic("roi_pool_backward");

  const BinTasks tasks(shape, /*channels_last=*/false);
  const int64_t planes = shape.images * shape.channels;
  const at::Tensor bins = grad.contiguous();
  const at::Tensor boxes = rois.contiguous();
  const at::Tensor winners = argmax.contiguous();
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, grad.scalar_type(), "roi_pool_backward", [&] {
        const size_t plane_bytes =
            shape.cells() * sizeof(at::opmath_type<scalar_t>);
        if (plane_bytes <= kMaxPlaneBytes && planes >= kMinPlanes) {
          const dim3 grid = capped_grid(planes, 1);
          route_plane_kernel<<<grid, kPlaneThreads, plane_bytes, stream>>>(
              shape,
              bins.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              winners.const_data_ptr<int>(),
              grad_input.data_ptr<scalar_t>());
        } else {
          route_kernel<<<tasks.grid(), kThreads, 0, stream>>>(
              tasks,
              shape,
              bins.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              winners.const_data_ptr<int>(),
              grad_input.data_ptr<scalar_t>());
        }
      });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return grad_input;
}

} // namespace

TORCH_LIBRARY_IMPL(roi_ops, CUDA, m) {
  m.impl("roi_pool", TORCH_FN(roi_pool_forward));
  m.impl("_roi_pool_backward", TORCH_FN(roi_pool_backward));
}

} // namespace roi_ops
