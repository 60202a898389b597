"""RoIAlign: the public function, its fake kernels and its gradient."""

import torch

from ._arguments import as_pair, as_rois, pooled_shape
from ._library import refuse_double_backward, register_autocast


def roi_align(input, boxes, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False):
    """Pool each box to a fixed size by averaging bilinear samples.

    Args:
        input: feature maps, [N, C, H, W].
        boxes: a [K, 5] tensor of (image, x1, y1, x2, y2), or one [L, 4] tensor per image.
            A box that names no image, or has a coordinate that is not finite, pools to zero.
        output_size: the number of bins, as one number or (height, width).
        spatial_scale: feature-map cells per unit of the box coordinates.
        sampling_ratio: samples per bin and axis. If not positive, about one per cell.
        aligned: shift boxes by half a cell, so that cell centres lie at 0.5, 1.5, ...

    Returns:
        A [K, C, height, width] tensor.
    """
    height, width = as_pair(output_size)
    return torch.ops.roi_ops.roi_align(
        input, as_rois(boxes, input), spatial_scale, height, width, sampling_ratio, aligned
    )


@torch.library.register_fake("roi_ops::roi_align")
def _fake(input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned):
    return input.new_empty(pooled_shape(input, rois, pooled_height, pooled_width))


@torch.library.register_fake("roi_ops::_roi_align_backward")
def _fake_backward(grad, rois, spatial_scale, batch_size, height, width, sampling_ratio, aligned):
    return grad.new_empty((batch_size, grad.shape[1], height, width))


def _setup_context(ctx, inputs, output):
    input, rois, ctx.spatial_scale, _, _, ctx.sampling_ratio, ctx.aligned = inputs
    ctx.input_shape = input.shape
    ctx.save_for_backward(rois)


def _backward(ctx, grad_output):
    (rois,) = ctx.saved_tensors
    batch_size, _, height, width = ctx.input_shape
    if (
        grad_output.device.type in ("cuda", "mps")
        and torch.are_deterministic_algorithms_enabled()
        and grad_output.numel() > 0
    ):
        # Overlapping boxes add to the same cells, in no fixed order.
        torch._prims_common.alert_not_deterministic("roi_align_backward")
    grad_input = torch.ops.roi_ops._roi_align_backward(
        grad_output,
        rois,
        ctx.spatial_scale,
        batch_size,
        height,
        width,
        ctx.sampling_ratio,
        ctx.aligned,
    )
    return grad_input, None, None, None, None, None, None


torch.library.register_autograd("roi_ops::roi_align", _backward, setup_context=_setup_context)
refuse_double_backward("roi_align")
register_autocast("roi_align")
