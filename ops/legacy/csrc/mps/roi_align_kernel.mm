#include <ATen/ATen.h>
#include <ATen/mps/MPSStream.h>
#include <ATen/native/mps/OperationUtils.h>
#include <torch/library.h>

#include "../geometry.h"
#include "mps_kernels.h"

namespace roi_ops {
namespace {

using namespace at::native::mps;

constexpr int64_t kGroupSize = 256;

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

at::Tensor roi_align_forward(
    const at::Tensor& input,
    const at::Tensor& rois,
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
  TORCH_CHECK(shape.is_supported(), kUnsupportedShape);

  at::Tensor output =
      at::empty({shape.boxes, shape.channels, pooled_height, pooled_width}, input.options());
  if (output.numel() == 0) {
    return output;
  }
  TORCH_CHECK(output.numel() <= INT32_MAX, "too many bins for one MPS launch");

  const at::Tensor maps = input.contiguous();
  const at::Tensor boxes = rois.contiguous();
  const float scale = static_cast<float>(spatial_scale);
  const int32_t ratio = clamp_index(sampling_ratio, kMaxCoordinate);
  const int64_t groups = (output.numel() + kGroupSize - 1) / kGroupSize;

  id<MTLComputePipelineState> pipeline =
      kernel_pipeline("roi_align_forward_" + scalarToMetalTypeString(input));
  at::mps::MPSStream* stream = at::mps::getCurrentMPSStream();
  dispatch_sync(stream->queue(), ^() {
    @autoreleasepool {
      id<MTLComputeCommandEncoder> encoder = stream->commandEncoder();
      [encoder setComputePipelineState:pipeline];
      [encoder setBuffer:getMTLBufferStorage(maps)
                  offset:maps.storage_offset() * maps.element_size()
                 atIndex:0];
      [encoder setBuffer:getMTLBufferStorage(boxes)
                  offset:boxes.storage_offset() * boxes.element_size()
                 atIndex:1];
      [encoder setBuffer:getMTLBufferStorage(output)
                  offset:output.storage_offset() * output.element_size()
                 atIndex:2];
      [encoder setBytes:&shape length:sizeof(Shape) atIndex:3];
      [encoder setBytes:&scale length:sizeof(float) atIndex:4];
      [encoder setBytes:&ratio length:sizeof(int32_t) atIndex:5];
      [encoder setBytes:&aligned length:sizeof(bool) atIndex:6];
      [encoder dispatchThreadgroups:MTLSizeMake(groups, 1, 1)
              threadsPerThreadgroup:MTLSizeMake(kGroupSize, 1, 1)];
    }
  });
  return output;
}

at::Tensor roi_align_backward(
    const at::Tensor& grad,
    const at::Tensor& rois,
    double spatial_scale,
    int64_t batch_size,
    int64_t height,
    int64_t width,
    int64_t sampling_ratio,
    bool aligned) {
  check_inputs(grad, rois);
  TORCH_CHECK(grad.size(0) == rois.size(0), "grad must have one row per box");
  const Shape shape{
      batch_size, grad.size(1), height, width, rois.size(0), grad.size(2), grad.size(3)};
  TORCH_CHECK(shape.is_supported(), kUnsupportedShape);

  // Metal has atomics for float only.
  at::Tensor grad_input =
      at::zeros({batch_size, shape.channels, height, width}, grad.options().dtype(at::kFloat));
  if (grad.numel() == 0) {
    return grad_input.to(grad.scalar_type());
  }

  // Overlapping boxes add to the same cells, in no fixed order.
  at::globalContext().alertNotDeterministic("roi_align_backward");

  TORCH_CHECK(grad.numel() <= INT32_MAX, "too many bins for one MPS launch");
  const at::Tensor bins = grad.contiguous();
  const at::Tensor boxes = rois.contiguous();
  const float scale = static_cast<float>(spatial_scale);
  const int32_t ratio = clamp_index(sampling_ratio, kMaxCoordinate);
  const int64_t groups = (grad.numel() + kGroupSize - 1) / kGroupSize;

  id<MTLComputePipelineState> pipeline =
      kernel_pipeline("roi_align_backward_" + scalarToMetalTypeString(grad));
  at::mps::MPSStream* stream = at::mps::getCurrentMPSStream();
  dispatch_sync(stream->queue(), ^() {
    @autoreleasepool {
      id<MTLComputeCommandEncoder> encoder = stream->commandEncoder();
      [encoder setComputePipelineState:pipeline];
      [encoder setBuffer:getMTLBufferStorage(bins)
                  offset:bins.storage_offset() * bins.element_size()
                 atIndex:0];
      [encoder setBuffer:getMTLBufferStorage(boxes)
                  offset:boxes.storage_offset() * boxes.element_size()
                 atIndex:1];
      [encoder setBuffer:getMTLBufferStorage(grad_input)
                  offset:grad_input.storage_offset() * grad_input.element_size()
                 atIndex:2];
      [encoder setBytes:&shape length:sizeof(Shape) atIndex:3];
      [encoder setBytes:&scale length:sizeof(float) atIndex:4];
      [encoder setBytes:&ratio length:sizeof(int32_t) atIndex:5];
      [encoder setBytes:&aligned length:sizeof(bool) atIndex:6];
      [encoder dispatchThreadgroups:MTLSizeMake(groups, 1, 1)
              threadsPerThreadgroup:MTLSizeMake(kGroupSize, 1, 1)];
    }
  });
  return grad_input.to(grad.scalar_type());
}

} // namespace

TORCH_LIBRARY_IMPL(roi_ops, MPS, m) {
  m.impl("roi_align", TORCH_FN(roi_align_forward));
  m.impl("_roi_align_backward", TORCH_FN(roi_align_backward));
}

} // namespace roi_ops
