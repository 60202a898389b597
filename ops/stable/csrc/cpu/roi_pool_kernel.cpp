#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch_v2.h>

#include <tuple>
#include <vector>

#include "../roi_pool_geometry.h"
#include "../stable_compat.h"
#include "channel_blocks.h"

namespace roi_ops {
namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

// The window of every bin of every box. All channels share them.
struct Plan {
  std::vector<int64_t> images;
  std::vector<Range> rows;
  std::vector<Range> columns;
};

template <typename scalar_t>
Plan make_plan(const scalar_t* rois, const Shape& shape, double spatial_scale) {
  using T = stable_compat::opmath_type<scalar_t>;
  Plan plan;
  for (int64_t k = 0; k < shape.boxes; ++k) {
    const Box<T> box = read_box(rois, k, static_cast<T>(spatial_scale), shape);
    // An invalid box has no rows, so any image will do for it.
    const int height = box.valid() ? shape.height : 0;
    plan.images.push_back(box.valid() ? box.image : 0);
    for (int ph = 0; ph < shape.pooled_height; ++ph) {
      plan.rows.push_back(
          pool_window(box.y1, box.y2, ph, shape.pooled_height, height));
    }
    for (int pw = 0; pw < shape.pooled_width; ++pw) {
      plan.columns.push_back(
          pool_window(box.x1, box.x2, pw, shape.pooled_width, shape.width));
    }
  }
  return plan;
}

// Pools every box for N channels. The pointers are at the first of them.
template <int N, typename scalar_t>
void pool_block(
    const Plan& plan,
    const Shape& shape,
    const Strides& strides,
    const scalar_t* input,
    scalar_t* output,
    int* argmax) {
  using T = stable_compat::opmath_type<scalar_t>;
  for (int64_t k = 0; k < shape.boxes; ++k) {
    const scalar_t* image = input + plan.images[k] * strides.image;
    int64_t bin = k * shape.channels * shape.bins();
    for (int64_t ph = 0; ph < shape.pooled_height; ++ph) {
      const Range rows = plan.rows[k * shape.pooled_height + ph];
      for (int64_t pw = 0; pw < shape.pooled_width; ++pw, ++bin) {
        const Range columns = plan.columns[k * shape.pooled_width + pw];
        const bool empty = rows.size() == 0 || columns.size() == 0;
        T best[N];
        int winner[N];
        std::fill_n(best, N, empty ? T(0) : T(kPoolFloor));
        std::fill_n(winner, N, kNoCell);
        for (int y = rows.first; y < rows.last; ++y) {
          for (int x = columns.first; x < columns.last; ++x) {
            const scalar_t* cell = image + y * strides.row + x * strides.column;
            const int index = static_cast<int>(y * shape.width + x);
            // No branch: which cell wins cannot be predicted.
            for (int c = 0; c < N; ++c) {
              const T value = static_cast<T>(cell[c * strides.channel]);
              const int wins = -static_cast<int>(value > best[c]);
              winner[c] = (index & wins) | (winner[c] & ~wins);
              best[c] = std::max(best[c], value);
            }
          }
        }
        for (int c = 0; c < N; ++c) {
          output[bin + c * shape.bins()] = static_cast<scalar_t>(best[c]);
          argmax[bin + c * shape.bins()] = winner[c];
        }
      }
    }
  }
}

template <typename scalar_t>
void pool(
    const Plan& plan,
    const Shape& shape,
    const Strides& strides,
    const scalar_t* input,
    scalar_t* output,
    int* argmax) {
  const auto visit = [&](int64_t channel, auto count) {
    pool_block<decltype(count)::value>(
        plan,
        shape,
        strides,
        input + channel * strides.channel,
        output + channel * shape.bins(),
        argmax + channel * shape.bins());
  };
  stable_compat::parallel_for(
      0, shape.channels, channel_grain(shape), [&](int64_t begin, int64_t end) {
        for_each_block(begin, end, visit);
      });
}

// Adds the gradient of each bin to the cell that won it, for one channel.
template <typename scalar_t>
void route_channel(
    const Shape shape,
    int64_t channel,
    const scalar_t* grad,
    const scalar_t* rois,
    const int* argmax,
    scalar_t* grad_input) {
  using T = stable_compat::opmath_type<scalar_t>;
  for (int64_t k = 0; k < shape.boxes; ++k) {
    const int64_t image = image_of<T>(rois + k * kRoiColumns, shape);
    if (image < 0) {
      continue;
    }
    scalar_t* plane =
        grad_input + (image * shape.channels + channel) * shape.cells();
    const int64_t first = (k * shape.channels + channel) * shape.bins();
    for (int64_t bin = first; bin < first + shape.bins(); ++bin) {
      if (is_cell(argmax[bin], shape)) {
        plane[argmax[bin]] += grad[bin];
      }
    }
  }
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

  Tensor output = stable_compat::empty_on(
      input, {shape.boxes, shape.channels, pooled_height, pooled_width});
  Tensor argmax =
      stable_compat::empty_on(input, output.sizes(), ScalarType::Int);
  if (output.numel() == 0) {
    return std::make_tuple(output, argmax);
  }

  const Strides strides{
      input.stride(0), input.stride(1), input.stride(2), input.stride(3)};
  const Tensor boxes = stable_compat::contiguous(rois);
  THO_DISPATCH_V2(
      input.scalar_type(),
      "roi_pool_forward",
      ([&] {
        pool(
            make_plan(boxes.const_data_ptr<scalar_t>(), shape, spatial_scale),
            shape,
            strides,
            input.const_data_ptr<scalar_t>(),
            output.mutable_data_ptr<scalar_t>(),
            argmax.mutable_data_ptr<int>());
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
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

  Tensor grad_input = stable_compat::zeroed_on(
      grad, {batch_size, shape.channels, height, width});
  if (grad.numel() == 0) {
    return grad_input;
  }

  const Tensor bins = stable_compat::contiguous(grad);
  const Tensor boxes = stable_compat::contiguous(rois);
  const Tensor winners = stable_compat::contiguous(argmax);
  THO_DISPATCH_V2(
      grad.scalar_type(),
      "roi_pool_backward",
      ([&] {
        const scalar_t* grad_data = bins.const_data_ptr<scalar_t>();
        const scalar_t* rois_data = boxes.const_data_ptr<scalar_t>();
        const int* argmax_data = winners.const_data_ptr<int>();
        scalar_t* result = grad_input.mutable_data_ptr<scalar_t>();
        const auto route = [&](int64_t begin, int64_t end) {
          for (int64_t c = begin; c < end; ++c) {
            route_channel(shape, c, grad_data, rois_data, argmax_data, result);
          }
        };
        stable_compat::parallel_for(
            0, shape.channels, channel_grain(shape), route);
      }),
      AT_EXPAND(AT_FLOATING_TYPES),
      ScalarType::Half,
      ScalarType::BFloat16);
  return grad_input;
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, CPU, m) {
  m.impl("roi_pool", TORCH_BOX(&roi_pool_forward));
  m.impl("_roi_pool_backward", TORCH_BOX(&roi_pool_backward));
}

} // namespace roi_ops
