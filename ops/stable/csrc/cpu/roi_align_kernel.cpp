#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch_v2.h>

#include <vector>

#include "../roi_align_geometry.h"
#include "../stable_compat.h"
#include "channel_blocks.h"

namespace roi_ops {
namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

// A cell along one axis, with its weight summed over the samples of one bin.
template <typename T>
struct Tap {
  int64_t cell;
  T weight;
};

// The taps of every bin of every box along one axis. All channels share them.
template <typename T>
class TapTable {
 public:
  struct Bin {
    const Tap<T>* first;
    const Tap<T>* last;

    const Tap<T>* begin() const {
      return first;
    }
    const Tap<T>* end() const {
      return last;
    }
  };

  void add_box(const AlignAxis<T>& axis, int bins, bool valid, T scale) {
    for (int bin = 0; bin < bins; ++bin) {
      const Range samples = valid ? axis.samples_of(bin) : Range{0, 0};
      for (int index = samples.first; index < samples.last; ++index) {
        const Sample<T> sample = axis.sample(bin, index);
        if (sample.inside) {
          add_tap(sample.low, sample.low_weight * scale);
          add_tap(sample.high, sample.high_weight * scale);
        }
      }
      starts_.push_back(taps_.size());
    }
  }

  Bin operator[](int64_t bin) const {
    return {taps_.data() + starts_[bin], taps_.data() + starts_[bin + 1]};
  }

 private:
  // Samples come in order, so a cell that repeats is one of the last two.
  void add_tap(int cell, T weight) {
    const size_t count = taps_.size() - starts_.back();
    for (size_t back = 1; back <= std::min<size_t>(count, 2); ++back) {
      Tap<T>& tap = taps_[taps_.size() - back];
      if (tap.cell == cell) {
        tap.weight += weight;
        return;
      }
    }
    taps_.push_back({cell, weight});
  }

  std::vector<Tap<T>> taps_;
  std::vector<size_t> starts_{0};
};

template <typename T>
struct Plan {
  template <typename scalar_t>
  Plan(
      const scalar_t* rois,
      const Shape& shape,
      const AlignOptions<T>& options) {
    for (int64_t k = 0; k < shape.boxes; ++k) {
      const Box<T> box = read_box(rois, k, options.spatial_scale, shape);
      const AlignBox<T> grid(box, shape, options);
      // An invalid box has no taps, so any image will do for it.
      images.push_back(box.valid() ? box.image : 0);
      rows.add_box(
          grid.y, shape.pooled_height, box.valid(), grid.sample_share());
      columns.add_box(grid.x, shape.pooled_width, box.valid(), T(1));
    }
  }

  std::vector<int64_t> images;
  TapTable<T> rows;
  TapTable<T> columns;
};

// Pools every box for N channels. The pointers are at the first of them.
template <int N, typename T, typename scalar_t>
void pool_block(
    const Plan<T>& plan,
    const Shape& shape,
    const Strides& strides,
    const scalar_t* input,
    scalar_t* output) {
  for (int64_t k = 0; k < shape.boxes; ++k) {
    const scalar_t* image = input + plan.images[k] * strides.image;
    scalar_t* bin = output + k * shape.channels * shape.bins();
    for (int64_t ph = 0; ph < shape.pooled_height; ++ph) {
      for (int64_t pw = 0; pw < shape.pooled_width; ++pw, ++bin) {
        T sum[N] = {};
        for (const Tap<T>& y : plan.rows[k * shape.pooled_height + ph]) {
          for (const Tap<T>& x : plan.columns[k * shape.pooled_width + pw]) {
            const scalar_t* cell =
                image + y.cell * strides.row + x.cell * strides.column;
            const T weight = y.weight * x.weight;
            for (int c = 0; c < N; ++c) {
              sum[c] += weight * static_cast<T>(cell[c * strides.channel]);
            }
          }
        }
        for (int c = 0; c < N; ++c) {
          bin[c * shape.bins()] = static_cast<scalar_t>(sum[c]);
        }
      }
    }
  }
}

// The transpose of pool_block.
template <int N, typename T, typename scalar_t>
void spread_block(
    const Plan<T>& plan,
    const Shape& shape,
    const scalar_t* grad,
    scalar_t* grad_input) {
  const int64_t cells = shape.cells();
  for (int64_t k = 0; k < shape.boxes; ++k) {
    scalar_t* image = grad_input + plan.images[k] * shape.channels * cells;
    const scalar_t* bin = grad + k * shape.channels * shape.bins();
    for (int64_t ph = 0; ph < shape.pooled_height; ++ph) {
      for (int64_t pw = 0; pw < shape.pooled_width; ++pw, ++bin) {
        T value[N];
        for (int c = 0; c < N; ++c) {
          value[c] = static_cast<T>(bin[c * shape.bins()]);
        }
        for (const Tap<T>& y : plan.rows[k * shape.pooled_height + ph]) {
          for (const Tap<T>& x : plan.columns[k * shape.pooled_width + pw]) {
            scalar_t* cell = image + y.cell * shape.width + x.cell;
            const T weight = y.weight * x.weight;
            for (int c = 0; c < N; ++c) {
              cell[c * cells] = static_cast<scalar_t>(
                  static_cast<T>(cell[c * cells]) + weight * value[c]);
            }
          }
        }
      }
    }
  }
}

template <typename T, typename scalar_t>
void pool(
    const Plan<T>& plan,
    const Shape& shape,
    const Strides& strides,
    const scalar_t* input,
    scalar_t* output) {
  const auto visit = [&](int64_t channel, auto count) {
    pool_block<decltype(count)::value>(
        plan,
        shape,
        strides,
        input + channel * strides.channel,
        output + channel * shape.bins());
  };
  stable_compat::parallel_for(
      0, shape.channels, channel_grain(shape), [&](int64_t begin, int64_t end) {
        for_each_block(begin, end, visit);
      });
}

template <typename T, typename scalar_t>
void spread(
    const Plan<T>& plan,
    const Shape& shape,
    const scalar_t* grad,
    scalar_t* grad_input) {
  const auto visit = [&](int64_t channel, auto count) {
    spread_block<decltype(count)::value>(
        plan,
        shape,
        grad + channel * shape.bins(),
        grad_input + channel * shape.cells());
  };
  stable_compat::parallel_for(
      0, shape.channels, channel_grain(shape), [&](int64_t begin, int64_t end) {
        for_each_block(begin, end, visit);
      });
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

  Tensor output = stable_compat::empty_on(
      input, {shape.boxes, shape.channels, pooled_height, pooled_width});
  if (output.numel() == 0) {
    return output;
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const Tensor boxes = stable_compat::contiguous(rois);
  THO_DISPATCH_V2(
      input.scalar_type(),
      "roi_align_forward",
      ([&] {
        using T = stable_compat::opmath_type<scalar_t>;
        const AlignOptions<T> options(spatial_scale, sampling_ratio, aligned);
        const Plan<T> plan(boxes.const_data_ptr<scalar_t>(), shape, options);
        pool(
            plan,
            shape,
            strides,
            input.const_data_ptr<scalar_t>(),
            output.mutable_data_ptr<scalar_t>());
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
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

  Tensor grad_input = stable_compat::zeroed_on(
      grad, {batch_size, shape.channels, height, width});
  if (grad.numel() == 0) {
    return grad_input;
  }

  const Tensor bins = stable_compat::contiguous(grad);
  const Tensor boxes = stable_compat::contiguous(rois);
  THO_DISPATCH_V2(
      grad.scalar_type(),
      "roi_align_backward",
      ([&] {
        using T = stable_compat::opmath_type<scalar_t>;
        const AlignOptions<T> options(spatial_scale, sampling_ratio, aligned);
        const Plan<T> plan(boxes.const_data_ptr<scalar_t>(), shape, options);
        spread(
            plan,
            shape,
            bins.const_data_ptr<scalar_t>(),
            grad_input.mutable_data_ptr<scalar_t>());
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
  return grad_input;
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, CPU, m) {
  m.impl("roi_align", TORCH_BOX(&roi_align_forward));
  m.impl("_roi_align_backward", TORCH_BOX(&roi_align_backward));
}

} // namespace roi_ops
