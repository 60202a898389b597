#define USE_CUDA 1

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch_v2.h>

#include "../roi_align_geometry.h"
#include "../stable_compat.h"
#include "../stable_compat_gpu.h"
#include "bin_tasks.h"

namespace roi_ops {
namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

constexpr int kChannelBits = 3;
constexpr int kQuad = 4; // the samples of a bin with sampling ratio 2
constexpr int kQuadChannels = 16;
constexpr BinLayout kQuadLayout{kQuadChannels, 0, 2};

constexpr int kSpreadThreads = 128;
constexpr int kSpreadChannels = 16; // of a thread
constexpr int kBlockChannels = 2 * kSpreadChannels;
constexpr int kWindow = 32; // the side of the square of cells tabled at a time

// The four cells around a sample, in one plane.
template <typename scalar_t, typename T>
struct Corners {
  __device__ Corners(
      const scalar_t* plane,
      const Strides& strides,
      const Sample<T>& y,
      const Sample<T>& x)
      : y(y),
        x(x),
        cell(plane + y.low * strides.row + x.low * strides.column),
        down((y.high - y.low) * strides.row),
        right((x.high - x.low) * strides.column) {}

  __device__ T interpolate() const {
    const T top = x.low_weight * static_cast<T>(cell[0]) +
        x.high_weight * static_cast<T>(cell[right]);
    const T bottom = x.low_weight * static_cast<T>(cell[down]) +
        x.high_weight * static_cast<T>(cell[down + right]);
    return y.low_weight * top + y.high_weight * bottom;
  }

  Sample<T> y;
  Sample<T> x;
  const scalar_t* cell;
  int64_t down;
  int64_t right;
};

template <typename scalar_t, typename T>
__global__ void __launch_bounds__(kThreads, 3) pool_kernel(
    const BinTasks tasks,
    const Shape shape,
    const Strides strides,
    const AlignOptions<T> options,
    const scalar_t* __restrict__ input,
    const scalar_t* __restrict__ rois,
    scalar_t* __restrict__ output) {
  const BinTask task = tasks.of_this_thread(shape);
  if (task.channel_count == 0) {
    return;
  }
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
      Corners<scalar_t, T> corners(input + first, strides, y, x);
#pragma unroll
      for (int c = 0; c < kThreadChannels; ++c) {
        sum[c] += corners.interpolate();
        // Past the last channel, read it again: a branch would stall the loads.
        corners.cell += c + 1 < task.channel_count ? step : 0;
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
}

// The same values for sampling ratio 2, with a thread for each sample. A warp
// then reads two or three rows of the map at a time, not five or more, and is
// done with them before they can leave the L1 cache.
template <typename scalar_t, typename T>
__global__ void __launch_bounds__(kThreads, 4) pool_quads_kernel(
    const BinTasks tasks,
    const Shape shape,
    const Strides strides,
    const AlignOptions<T> options,
    const scalar_t* __restrict__ input,
    const scalar_t* __restrict__ rois,
    scalar_t* __restrict__ output) {
  // The padding puts the rows that a quad reads together in different banks.
  alignas(16) __shared__ T values[kQuadChannels][kThreads + 2 * kQuad];
  const BinTask task = tasks.of_this_thread(shape);
  const int sample = threadIdx.x % kQuad;

  int done = 0;
  if (task.channel_count > 0) {
    const Box<T> box = read_box(rois, task.box, options.spatial_scale, shape);
    const AlignBox<T> grid(box, shape, options);
    const Sample<T> y = grid.y.sample(task.ph, sample / 2);
    const Sample<T> x = grid.x.sample(task.pw, sample % 2);
    if (box.valid() && y.inside && x.inside) {
      const int64_t first =
          box.image * strides.image + task.channel * strides.channel;
      Corners<scalar_t, T> corners(input + first, strides, y, x);
#pragma unroll 4
      for (; done < task.channel_count; ++done) {
        values[done][threadIdx.x] = corners.interpolate();
        corners.cell += strides.channel;
      }
    }
  }
  for (; done < task.channel_count; ++done) {
    values[done][threadIdx.x] = 0;
  }
  __syncthreads();

  for (int c = sample; c < task.channel_count; c += kQuad) {
    const T* quad = &values[c][threadIdx.x / kQuad * kQuad];
    const T sum = T(0) + quad[0] + quad[1] + quad[2] + quad[3];
    output[task.output + c * shape.bins()] = static_cast<scalar_t>(sum / kQuad);
  }
}

// The bins that have a sample next to one row, or one column, of the map.
template <typename T>
struct NearBins {
  static constexpr int kTabled = 4;

  __device__ void find(const AlignAxis<T>& axis, int cell) {
    const Range candidates = axis.bins_near(cell);
    Range found{candidates.first, candidates.first};
#pragma unroll 1
    for (int bin = candidates.first; bin < candidates.last; ++bin) {
      const T weight = axis.weight(bin, cell);
      if (weight != 0) {
        found.last = bin + 1;
      }
      if (weight == 0 && bin == found.first) {
        ++found.first;
      } else if (bin - found.first < kTabled) {
        weights[bin - found.first] = weight;
      }
    }
    bins = found;
  }

  __device__ T weight(const AlignAxis<T>& axis, int bin, int cell) const {
    const int index = bin - bins.first;
    return index < kTabled ? weights[index] : axis.weight(bin, cell);
  }

  Range bins;
  T weights[kTabled]; // of the first bins; only a tiny box has more
};

// Adds the gradient of one box to `grad_input`, for up to kBlockChannels
// channels. The threads of all blocks along z share the work.
template <typename scalar_t, typename T, typename sum_t>
struct Spreader {
  const Shape& shape;
  const AlignBox<T>& grid;
  int channels;
  const scalar_t* __restrict__ grad; // this box, at the first channel
  sum_t* grad_input;
  int64_t plane; // the offset in grad_input of the first channel

  __device__ void run() const {
    const Range rows = grid.y.footprint();
    const Range columns = grid.x.footprint();
    const int cells = rows.size() * columns.size();
    // Take the way with fewer atomics: one per cell, or four per sample.
    if (cells * grid.sample_share() <= 4 * shape.bins()) {
      for (int top = rows.first; top < rows.last; top += kWindow) {
        for (int left = columns.first; left < columns.last; left += kWindow) {
          gather_window(
              {top, min(top + kWindow, rows.last)},
              {left, min(left + kWindow, columns.last)});
        }
      }
    } else {
      const int width = static_cast<int>(shape.pooled_width);
      for (int bin = first_item(); bin < shape.bins(); bin += item_step()) {
        scatter(bin / width, bin % width);
      }
    }
  }

  __device__ static int first_item() {
    return blockIdx.z * kSpreadThreads + threadIdx.x;
  }
  __device__ static int item_step() {
    return gridDim.z * kSpreadThreads;
  }

  // Works out the weights once for each row and column, not for each cell.
  __device__ void gather_window(const Range rows, const Range columns) const {
    __shared__ NearBins<T> near_row[kWindow];
    __shared__ NearBins<T> near_column[kWindow];
    __syncthreads();
    if (threadIdx.x < 2 * kWindow) {
      const bool is_row = threadIdx.x < kWindow;
      const int line = threadIdx.x % kWindow;
      const AlignAxis<T> axis = is_row ? grid.y : grid.x;
      NearBins<T>& entry = (is_row ? near_row : near_column)[line];
      entry.find(axis, (is_row ? rows.first : columns.first) + line);
    }
    __syncthreads();

    const int cells = rows.size() * columns.size();
    const int groups = (channels + kSpreadChannels - 1) / kSpreadChannels;
    for (int item = first_item(); item < cells * groups; item += item_step()) {
      const int row = item % cells / columns.size();
      const int column = item % cells % columns.size();
      gather(
          item / cells * kSpreadChannels,
          rows.first + row,
          columns.first + column,
          near_row[row],
          near_column[column]);
    }
  }

  // Sums what all bins owe one cell, before it touches global memory.
  __device__ void gather(
      int channel,
      int y,
      int x,
      const NearBins<T>& rows,
      const NearBins<T>& columns) const {
    const int bins = static_cast<int>(shape.bins());
    const int width = static_cast<int>(shape.pooled_width);
    const int count = rows.bins.size() * columns.bins.size();
    T sum[kSpreadChannels] = {};
    int ph = rows.bins.first;
    int pw = columns.bins.first;
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      const T weight =
          rows.weight(grid.y, ph, y) * columns.weight(grid.x, pw, x);
      const scalar_t* bin = grad + channel * shape.bins() + ph * width + pw;
      if (weight != 0) {
#pragma unroll
        for (int c = 0; c < kSpreadChannels; ++c) {
          sum[c] += weight * static_cast<T>(*bin);
          bin += channel + c + 1 < channels ? bins : 0;
        }
      }
      if (++pw == columns.bins.last) {
        pw = columns.bins.first;
        ++ph;
      }
    }
#pragma unroll
    for (int c = 0; c < kSpreadChannels; ++c) {
      if (count > 0 && channel + c < channels) {
        add(channel + c, y, x, sum[c] * grid.sample_share());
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
        static_cast<sum_t>(value),
        true);
  }
};

// Boxes along x, groups of channels along y.
template <typename scalar_t, typename T, typename sum_t>
__global__ void __launch_bounds__(kSpreadThreads, 4) spread_kernel(
    const Shape shape,
    const AlignOptions<T> options,
    const scalar_t* __restrict__ grad,
    const scalar_t* __restrict__ rois,
    sum_t* grad_input) {
  for (int64_t k = blockIdx.x; k < shape.boxes; k += gridDim.x) {
    const Box<T> box = read_box(rois, k, options.spatial_scale, shape);
    const AlignBox<T> grid(box, shape, options);
    for (int64_t channel = blockIdx.y * kBlockChannels;
         box.valid() && channel < shape.channels;
         channel += gridDim.y * kBlockChannels) {
      const Spreader<scalar_t, T, sum_t> spreader{
          shape,
          grid,
          clamp_index(shape.channels - channel, kBlockChannels),
          grad + (k * shape.channels + channel) * shape.bins(),
          grad_input,
          (box.image * shape.channels + channel) * shape.cells()};
      spreader.run();
    }
  }
}

template <typename scalar_t, typename T, typename sum_t>
void spread(
    const Shape& shape,
    const AlignOptions<T>& options,
    const scalar_t* grad,
    const scalar_t* rois,
    sum_t* grad_input,
    cudaStream_t stream) {
  // With few boxes, several blocks share each one so that the GPU has work.
  const int64_t groups = ceil_div(shape.channels, kBlockChannels);
  const int64_t sharers = ceil_div(2048, shape.boxes * groups);
  const dim3 grid =
      capped_grid(shape.boxes, groups, std::min<int64_t>(sharers, 16));
  spread_kernel<<<grid, kSpreadThreads, 0, stream>>>(
      shape, options, grad, rois, grad_input);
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

Tensor roi_align_forward(
    const Tensor& input,
    const Tensor& rois,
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
  Tensor output = stable_compat::empty_on(
      input, {shape.boxes, shape.channels, pooled_height, pooled_width});
  if (output.numel() == 0) {
    return output;
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const BinLayout layout = BinLayout::reading(shape, strides, kChannelBits);
  const bool in_quads = sampling_ratio == 2 && layout.channel_bits == 0 &&
      shape.bins() * kQuad <= kMaxPlane;
  const Tensor boxes = stable_compat::contiguous(rois);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      input.scalar_type(),
      "roi_align_forward",
      ([&] {
        using T = stable_compat::opmath_type<scalar_t>;
        const AlignOptions<T> options(spatial_scale, sampling_ratio, aligned);
        const auto kernel = in_quads ? pool_quads_kernel<scalar_t, T>
                                     : pool_kernel<scalar_t, T>;
        for (const BinTasks& tasks :
             bin_launches(shape, in_quads ? kQuadLayout : layout)) {
          kernel<<<tasks.grid, kThreads, 0, stream>>>(
              tasks,
              shape,
              strides,
              options,
              input.const_data_ptr<scalar_t>(),
              boxes.const_data_ptr<scalar_t>(),
              output.mutable_data_ptr<scalar_t>());
        }
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return output;
}

Tensor roi_align_backward(
    const Tensor& grad,
    const Tensor& rois,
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
  // A 16-bit atomic costs twice a float's. Where bins outnumber cells, summing
  // in float saves more than the conversion takes.
  const bool in_float = static_cast<int64_t>(grad.element_size()) == 2 &&
      grad.numel() > 0 &&
      shape.boxes * shape.bins() >= shape.images * shape.cells();
  Tensor grad_input = stable_compat::zeroed_on(
      grad,
      {batch_size, shape.channels, height, width},
      in_float ? ScalarType::Float : grad.scalar_type());
  if (grad.numel() == 0) {
    return grad_input;
  }

  const Tensor bins = stable_compat::contiguous(grad);
  const Tensor boxes = stable_compat::contiguous(rois);
  const cudaStream_t stream = stable_compat::current_cuda_stream();
  THO_DISPATCH_V2(
      grad.scalar_type(),
      "roi_align_backward",
      ([&] {
        using T = stable_compat::opmath_type<scalar_t>;
        const AlignOptions<T> options(spatial_scale, sampling_ratio, aligned);
        const scalar_t* values = bins.const_data_ptr<scalar_t>();
        const scalar_t* corners = boxes.const_data_ptr<scalar_t>();
        if (in_float) {
          T* sums = grad_input.mutable_data_ptr<T>();
          spread(shape, options, values, corners, sums, stream);
        } else {
          scalar_t* sums = grad_input.mutable_data_ptr<scalar_t>();
          spread(shape, options, values, corners, sums, stream);
        }
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
  STD_CUDA_KERNEL_LAUNCH_CHECK();
  return in_float ? torch::stable::to(grad_input, grad.scalar_type())
                  : grad_input;
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, CUDA, m) {
  m.impl("roi_align", TORCH_BOX(&roi_align_forward));
  m.impl("_roi_align_backward", TORCH_BOX(&roi_align_backward));
}

} // namespace roi_ops
