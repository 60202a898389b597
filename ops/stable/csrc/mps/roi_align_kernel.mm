// Stable ABI of torch 2.14.
#undef TORCH_TARGET_VERSION
#define TORCH_TARGET_VERSION 0x020e000000000000
#define USE_MPS 1

#include <torch/csrc/inductor/aoti_torch/c/shim_mps.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include "../geometry.h"
#include "../stable_compat.h"
#include "../stable_compat_mps.h"
#include "roi_align_metal_shader.h"

namespace roi_ops {
namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

constexpr int64_t kGroupSize = 256;

void check_inputs(const Tensor& maps, const Tensor& rois) {
  STD_TORCH_CHECK(
      maps.dim() == 4, "expected a 4-dimensional tensor, got ", stable_compat::show(maps.sizes()));
  STD_TORCH_CHECK(
      rois.dim() == 2 && rois.size(1) == kRoiColumns,
      "rois must have shape [K, 5], got ",
      stable_compat::show(rois.sizes()));
  STD_TORCH_CHECK(rois.device() == maps.device(), "all tensors must be on the same device");
  STD_TORCH_CHECK(
      rois.scalar_type() == maps.scalar_type(),
      "rois must have dtype ",
      maps.scalar_type(),
      ", got ",
      rois.scalar_type());
  STD_TORCH_CHECK(
      maps.scalar_type() == ScalarType::Float || maps.scalar_type() == ScalarType::Half ||
          maps.scalar_type() == ScalarType::BFloat16,
      "MPS supports float, half and bfloat16, got ",
      maps.scalar_type());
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

  Tensor output =
      stable_compat::empty_on(input, {shape.boxes, shape.channels, pooled_height, pooled_width});
  if (output.numel() == 0) {
    return output;
  }
  STD_TORCH_CHECK(output.numel() <= INT32_MAX, "too many bins for one MPS launch");

  const Tensor maps = stable_compat::contiguous(input);
  const Tensor boxes = stable_compat::contiguous(rois);
  const float scale = static_cast<float>(spatial_scale);
  const int32_t ratio = clamp_index(sampling_ratio, kMaxCoordinate);
  const int64_t groups = (output.numel() + kGroupSize - 1) / kGroupSize;

  AOTIMetalKernelFunctionHandle pipeline = stable_compat::mps_kernel_in(
      roi_align_metal_shader, "roi_align_forward_" + stable_compat::metal_type_name(input));
  stable_compat::mps_encode(pipeline, [&] {
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(pipeline));
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 0, maps.get()));
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 1, boxes.get()));
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 2, output.get()));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 3, &shape, sizeof(Shape)));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 4, &scale, sizeof(float)));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 5, &ratio, sizeof(int32_t)));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 6, &aligned, sizeof(bool)));
    stable_compat::mps_dispatch_threadgroups(
        pipeline, stable_compat::MpsSize(groups, 1, 1), stable_compat::MpsSize(kGroupSize, 1, 1));
  });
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
  STD_TORCH_CHECK(grad.size(0) == rois.size(0), "grad must have one row per box");
  const Shape shape{
      batch_size, grad.size(1), height, width, rois.size(0), grad.size(2), grad.size(3)};
  STD_TORCH_CHECK(shape.is_supported(), kUnsupportedShape);

  // Metal has atomics for float only.
  Tensor grad_input = stable_compat::zeroed_on(
      grad, {batch_size, shape.channels, height, width}, ScalarType::Float);
  if (grad.numel() == 0) {
    return torch::stable::to(grad_input, grad.scalar_type());
  }

  STD_TORCH_CHECK(grad.numel() <= INT32_MAX, "too many bins for one MPS launch");
  const Tensor bins = stable_compat::contiguous(grad);
  const Tensor boxes = stable_compat::contiguous(rois);
  const float scale = static_cast<float>(spatial_scale);
  const int32_t ratio = clamp_index(sampling_ratio, kMaxCoordinate);
  const int64_t groups = (grad.numel() + kGroupSize - 1) / kGroupSize;

  AOTIMetalKernelFunctionHandle pipeline = stable_compat::mps_kernel_in(
      roi_align_metal_shader, "roi_align_backward_" + stable_compat::metal_type_name(grad));
  stable_compat::mps_encode(pipeline, [&] {
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(pipeline));
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 0, bins.get()));
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 1, boxes.get()));
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 2, grad_input.get()));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 3, &shape, sizeof(Shape)));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 4, &scale, sizeof(float)));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 5, &ratio, sizeof(int32_t)));
    STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 6, &aligned, sizeof(bool)));
    stable_compat::mps_dispatch_threadgroups(
        pipeline, stable_compat::MpsSize(groups, 1, 1), stable_compat::MpsSize(kGroupSize, 1, 1));
  });
  return torch::stable::to(grad_input, grad.scalar_type());
}

} // namespace

STABLE_TORCH_LIBRARY_IMPL(roi_ops, MPS, m) {
  m.impl("roi_align", TORCH_BOX(&roi_align_forward));
  m.impl("_roi_align_backward", TORCH_BOX(&roi_align_backward));
}

} // namespace roi_ops
