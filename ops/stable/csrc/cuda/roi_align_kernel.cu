#ifndef USE_CUDA
#define USE_CUDA
#endif

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch_v2.h>
#include <torch/headeronly/core/ScalarType.h>
#include <torch/headeronly/util/Exception.h>
#include <algorithm>

#include "../roi_align_geometry.h"
#include "../stable_compat.h"
#include "../stable_compat_gpu.h"
#include "bin_tasks.h"

namespace roi_ops {
namespace {

constexpr int kSpreadThreads = 128;
constexpr int kSpreadChannels = 16;

template <typename scalar_t, typename T>
__global__ void __launch_bounds__(kThreads) pool_kernel(
    const BinTasks tasks,
    const Shape shape,
    const Strides strides,
    const AlignOptions<T> options,
    const scalar_t* __restrict__ input,
    const scalar_t* __restrict__ rois,
    scalar_t* __restrict__ output) {
  tasks.for_each([&](const BinTask& task) {
    const Box<T> box = read_box(rois, task.box, options.spatial_scale, shape);
    const AlignBox<T> grid(box, shape, options);
    const Range rows = box.valid() ? grid.y.samples_of(task.ph) : Range{0, 0};
    const Range columns = grid.x.samples_of(task.pw);
    const int64_t first =
        box.image * strides.image + task.channel * strides.channel;
    const int64_t step = task.channel_step * strides.channel;

    T sum[kThreadChannels] = {};
    for (int iy = rows.first; iy < rows.last; ++iy) {
      const Sample<T> y = grid.y.sample(task.ph, iy);
      for (int ix = columns.first; y.inside && ix < columns.last; ++ix) {
        const Sample<T> x = grid.x.sample(task.pw, ix);
        if (!x.inside) {
          continue;
        }
        const scalar_t* cell =
            input + first + y.low * strides.row + x.low * strides.column;
        const int64_t down = (y.high - y.low) * strides.row;
        const int64_t right = (x.high - x.low) * strides.column;
#pragma unroll
        for (int c = 0; c < kThreadChannels; ++c) {
          const T top = x.low_weight * static_cast<T>(cell[0]) +
              x.high_weight * static_cast<T>(cell[right]);
          const T bottom = x.low_weight * static_cast<T>(cell[down]) +
              x.high_weight * static_cast<T>(cell[down + right]);
          sum[c] += y.low_weight * top + y.high_weight * bottom;
          // Past the last channel, read it again: a branch would stall the
          // loads.
          cell += c + 1 < task.channel_count ? step : 0;
        }
      }
    }

    const T share = grid.sample_share();
#pragma unroll
    for (int c = 0; c < kThreadChannels; ++c) {
      if (c < task.channel_count) {
        output[task.output + c * task.channel_step * shape.bins()] =
            static_cast<scalar_t>(sum[c] * share);
      }
    }
  });
}

// Adds the gradient of one box to `grad_input`, for up to kSpreadChannels
// channels. The threads of all blocks along z share the work.
template <typename scalar_t, typename T>
struct Spreader {
  const Shape& shape;
  const AlignBox<T>& grid;
  int channels;
  const scalar_t* __restrict__ grad; // this box, at the first channel
  scalar_t* grad_input;
  int64_t plane; // the offset in grad_input of the first channel

  __device__ void run() const {
    const Range rows = grid.y.footprint();
    const Range columns = grid.x.footprint();
    const int cells = rows.size() * columns.size();
    const int first = blockIdx.z * kSpreadThreads + threadIdx.x;
    const int step = gridDim.z * kSpreadThreads;
    // Take the way with fewer atomics: one per cell, or four per sample.
    if (cells * grid.sample_share() <= 4 * shape.bins()) {
      for (int i = first; i < cells; i += step) {
        gather(
            rows.first + i / columns.size(),
            columns.first + i % columns.size());
      }
    } else {
      const int width = static_cast<int>(shape.pooled_width);
      for (int bin = first; bin < shape.bins(); bin += step) {
        scatter(bin / width, bin % width);
      }
    }
  }

  // Sums what all bins owe one cell, before it touches global memory.
  __device__ void gather(int y, int x) const {
    const Range rows = grid.y.bins_near(y);
    const Range columns = grid.x.bins_near(x);
    T sum[kSpreadChannels] = {};
    bool touched = false;
    for (int ph = rows.first; ph < rows.last; ++ph) {
      const T row_weight = grid.y.weight(ph, y) * grid.sample_share();
      for (int pw = columns.first; row_weight != 0 && pw < columns.last; ++pw) {
        const T weight = row_weight * grid.x.weight(pw, x);
        if (weight == 0) {
          continue;
        }
        touched = true;
        const scalar_t* bin = grad + ph * shape.pooled_width + pw;
#pragma unroll
        for (int c = 0; c < kSpreadChannels; ++c) {
          sum[c] += weight * static_cast<T>(*bin);
          bin += c + 1 < channels ? shape.bins() : 0;
        }
      }
    }
#pragma unroll
    for (int c = 0; c < kSpreadChannels; ++c) {
      if (touched && c < channels) {
        add(c, y, x, sum[c]);
      }
    }
  }

  // For boxes so large that their samples miss most cells.
  __device__ void scatter(int ph, int pw) const {
    const Range rows = grid.y.samples_of(ph);
    const Range columns = grid.x.samples_of(pw);
    const scalar_t* bin = grad + ph * shape.pooled_width + pw;
    for (int iy = rows.first; iy < rows.last; ++iy) {
      const Sample<T> y = grid.y.sample(ph, iy);
      for (int ix = columns.first; y.inside && ix < columns.last; ++ix) {
        const Sample<T> x = grid.x.sample(pw, ix);
#pragma unroll 1
        for (int c = 0; x.inside && c < channels; ++c) {
          const T value =
              static_cast<T>(bin[c * shape.bins()]) * grid.sample_share();
          add(c, y.low, x.low, value * y.low_weight * x.low_weight);
          add(c, y.low, x.high, value * y.low_weight * x.high_weight);
          add(c, y.high, x.low, value * y.high_weight * x.low_weight);
          add(c, y.high, x.high, value * y.high_weight * x.high_weight);
        }
      }
    }
  }

  __device__ void add(int c, int y, int x, T value) const {
    stable_compat::fast_atomic_add(
        grad_input,
        plane + c * shape.cells() + y * shape.width + x,
        shape.images * shape.channels * shape.cells(),
        static_cast<scalar_t>(value),
        true);
  }
};

// Boxes along x, groups of channels along y.
template <typename scalar_t, typename T>
__global__ void __launch_bounds__(kSpreadThreads) spread_kernel(
    const Shape shape,
    const AlignOptions<T> options,
    const scalar_t* __restrict__ grad,
    const scalar_t* __restrict__ rois,
    scalar_t* grad_input) {
  for (int64_t k = blockIdx.x; k < shape.boxes; k += gridDim.x) {
    const Box<T> box = read_box(rois, k, options.spatial_scale, shape);
    const AlignBox<T> grid(box, shape, options);
    for (int64_t channel = blockIdx.y * kSpreadChannels;
         box.valid() && channel < shape.channels;
         channel += gridDim.y * kSpreadChannels) {
      const Spreader<scalar_t, T> spreader{
          shape,
          grid,
          clamp_index(shape.channels - channel, kSpreadChannels),
          grad + (k * shape.channels + channel) * shape.bins(),
          grad_input,
          (box.image * shape.channels + channel) * shape.cells()};
      spreader.run();
    }
  }
}

// With few boxes, several blocks share each one so that the GPU has work.
dim3 spread_grid(const Shape& shape) {
  const int64_t groups = ceil_div(shape.channels, kSpreadChannels);
  const int64_t sharers = ceil_div(2048, shape.boxes * groups);
  return capped_grid(shape.boxes, groups, std::min<int64_t>(sharers, 16));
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

torch::stable::Tensor roi_align_forward(
    const torch::stable::Tensor& input,
    const torch::stable::Tensor& rois,
    double spatial_scale,
    int64_t pooled_height,
    int64_t pooled_width,
    int64_t sampling_ratio,
    bool aligned) {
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
  if (output.numel() == 0) {
    return output;
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const BinTasks tasks(shape, strides.channel == 1);
  const torch::stable::Tensor boxes = stable_compat::contiguous(rois);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      input.scalar_type(),
      "roi_align_forward",
      ([&] {
        using T = stable_compat::opmath_type<scalar_t>;
        const AlignOptions<T> options(spatial_scale, sampling_ratio, aligned);
        pool_kernel<<<tasks.grid(), kThreads, 0, stream>>>(
            tasks,
            shape,
            strides,
            options,
            input.const_data_ptr<scalar_t>(),
            boxes.const_data_ptr<scalar_t>(),
            output.mutable_data_ptr<scalar_t>());
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      torch::headeronly::ScalarType::Half,
      torch::headeronly::ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return output;
}

torch::stable::Tensor roi_align_backward(
    const torch::stable::Tensor& grad,
    const torch::stable::Tensor& rois,
    double spatial_scale,
    int64_t batch_size,
    int64_t height,
    int64_t width,
    int64_t sampling_ratio,
    bool aligned) {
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

  const stable_compat::CUDAGuard device_guard(grad.device());
  torch::stable::Tensor grad_input = stable_compat::zeros_on(
      grad, {batch_size, shape.channels, height, width});
  if (grad.numel() == 0) {
    return grad_input;
  }

  const torch::stable::Tensor bins = stable_compat::contiguous(grad);
  const torch::stable::Tensor boxes = stable_compat::contiguous(rois);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      grad.scalar_type(),
      "roi_align_backward",
      ([&] {
        using T = stable_compat::opmath_type<scalar_t>;
        const AlignOptions<T> options(spatial_scale, sampling_ratio, aligned);
        spread_kernel<<<spread_grid(shape), kSpreadThreads, 0, stream>>>(
            shape,
            options,
            bins.const_data_ptr<scalar_t>(),
            boxes.const_data_ptr<scalar_t>(),
            grad_input.mutable_data_ptr<scalar_t>());
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      torch::headeronly::ScalarType::Half,
      torch::headeronly::ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return grad_input;
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, CUDA, m) {
  m.impl("roi_align", TORCH_BOX(&roi_align_forward));
  m.impl("_roi_align_backward", TORCH_BOX(&roi_align_backward));
}

} // namespace roi_ops
