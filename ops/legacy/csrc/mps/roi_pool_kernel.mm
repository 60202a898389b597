#include <ATen/ATen.h>
#include <ATen/mps/MPSStream.h>
#include <ATen/native/mps/OperationUtils.h>
#include <torch/library.h>

#include <tuple>

#include "../geometry.h"
#include "mps_kernels.h"

namespace roi_ops {
namespace {

using namespace at::native::mps;

void check_inputs(const at::Tensor& maps, const at::Tensor& rois) {
  TORCH_CHECK(maps.dim() == 4, "expected a 4-dimensional tensor, got ", maps.sizes());
  TORCH_CHECK(
      rois.dim() == 2 && rois.size(1) == kRoiColumns,
      "rois must have shape [K, 5], got ",
      rois.sizes());
  TORCH_CHECK(rois.device() == maps.device(), "all tensors must be on the same device");
  TORCH_CHECK(
      rois.scalar_type() == maps.scalar_type(),
      "rois must have dtype ",
      maps.scalar_type(),
      ", got ",
      rois.scalar_type());
  TORCH_CHECK(
      maps.scalar_type() == at::kFloat || maps.scalar_type() == at::kHalf ||
          maps.scalar_type() == at::kBFloat16,
      "MPS supports float, half and bfloat16, got ",
      maps.scalar_type());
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

  at::Tensor output =
      at::empty({shape.boxes, shape.channels, pooled_height, pooled_width}, input.options());
  at::Tensor argmax = at::empty(output.sizes(), input.options().dtype(at::kInt));
  if (output.numel() == 0) {
    return std::make_tuple(output, argmax);
  }
  TORCH_CHECK(output.numel() <= INT32_MAX, "too many bins for one MPS launch");

  const at::Tensor maps = input.contiguous();
  const at::Tensor boxes = rois.contiguous();
  const float scale = static_cast<float>(spatial_scale);

  id<MTLComputePipelineState> pipeline =
      kernel_pipeline("roi_pool_forward_" + scalarToMetalTypeString(input));
  at::mps::MPSStream* stream = at::mps::getCurrentMPSStream();
  dispatch_sync(stream->queue(), ^() {
    @autoreleasepool {
      id<MTLComputeCommandEncoder> encoder = stream->commandEncoder();
      [encoder setComputePipelineState:pipeline];
      mtl_setArgs(encoder, maps, boxes, output, argmax);
      [encoder setBytes:&shape length:sizeof(Shape) atIndex:4];
      mtl_setBytes(encoder, scale, 5);
      mtl_dispatch1DJob(encoder, pipeline, output.numel());
    }
  });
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
      batch_size, grad.size(1), height, width, rois.size(0), grad.size(2), grad.size(3)};
  TORCH_CHECK(shape.is_supported(), kUnsupportedShape);
  TORCH_CHECK(
      argmax.sizes() == grad.sizes() && argmax.scalar_type() == at::kInt &&
          argmax.device() == grad.device(),
      "argmax must be an int32 tensor of the shape and device of grad");

  // Metal has atomics for float only.
  at::Tensor grad_input =
      at::zeros({batch_size, shape.channels, height, width}, grad.options().dtype(at::kFloat));
  if (grad.numel() == 0) {
    return grad_input.to(grad.scalar_type());
  }

  // Several bins can add to the same cell, in no fixed order.
  at::globalContext().alertNotDeterministic("roi_pool_backward");

  TORCH_CHECK(grad.numel() <= INT32_MAX, "too many bins for one MPS launch");
  const at::Tensor bins = grad.contiguous();
  const at::Tensor boxes = rois.contiguous();
  const at::Tensor winners = argmax.contiguous();

  id<MTLComputePipelineState> pipeline =
      kernel_pipeline("roi_pool_backward_" + scalarToMetalTypeString(grad));
  at::mps::MPSStream* stream = at::mps::getCurrentMPSStream();
  dispatch_sync(stream->queue(), ^() {
    @autoreleasepool {
      id<MTLComputeCommandEncoder> encoder = stream->commandEncoder();
      [encoder setComputePipelineState:pipeline];
      mtl_setArgs(encoder, bins, boxes, winners, grad_input);
      [encoder setBytes:&shape length:sizeof(Shape) atIndex:4];
      mtl_dispatch1DJob(encoder, pipeline, bins.numel());
    }
  });
  return grad_input.to(grad.scalar_type());
}

} // namespace

TORCH_LIBRARY_IMPL(roi_ops, MPS, m) {
  m.impl("roi_pool", TORCH_FN(roi_pool_forward));
  m.impl("_roi_pool_backward", TORCH_FN(roi_pool_backward));
}

} // namespace roi_ops
