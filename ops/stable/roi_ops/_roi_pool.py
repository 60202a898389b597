"""RoIPool: the public function, its fake kernels and its gradient."""

import torch

from ._arguments import as_pair, as_rois, pooled_shape
from ._library import refuse_double_backward, register_autocast


def roi_pool(input, boxes, output_size, spatial_scale=1.0):
    """Pool each box to a fixed size by taking the maximum of each bin.

    Args:
        input: feature maps, [N, C, H, W].
        boxes: a [K, 5] tensor of (image, x1, y1, x2, y2), or one [L, 4] tensor per image.
            A box that names no image, or has a coordinate that is not finite, pools to zero.
        output_size: the number of bins, as one number or (height, width).
        spatial_scale: feature-map cells per unit of the box coordinates.

    Returns:
        A [K, C, height, width] tensor.
    """
    height, width = as_pair(output_size)
    output, _ = torch.ops.roi_ops.roi_pool(
        input, as_rois(boxes, input), spatial_scale, height, width
    )
    return output


@torch.library.register_fake("roi_ops::roi_pool")
def _fake(input, rois, spatial_scale, pooled_height, pooled_width):
    shape = pooled_shape(input, rois, pooled_height, pooled_width)
    return input.new_empty(shape), input.new_empty(shape, dtype=torch.int32)


@torch.library.register_fake("roi_ops::_roi_pool_backward")
def _fake_backward(grad, rois, argmax, batch_size, height, width):
    return grad.new_empty((batch_size, grad.shape[1], height, width))


def _setup_context(ctx, inputs, output):
    ctx.input_shape = inputs[0].shape
    ctx.save_for_backward(inputs[1], output[1])
    ctx.mark_non_differentiable(output[1])


def _backward(ctx, grad_output, _grad_argmax):
    rois, argmax = ctx.saved_tensors
    batch_size, _, height, width = ctx.input_shape
    if (
        grad_output.device.type in ("cuda", "mps")
        and torch.are_deterministic_algorithms_enabled()
        and grad_output.numel() > 0
    ):
        # Several bins can add to the same cell, in no fixed order.
        torch._prims_common.alert_not_deterministic("roi_pool_backward")
    grad_input = torch.ops.roi_ops._roi_pool_backward(
        grad_output, rois, argmax, batch_size, height, width
    )
    return grad_input, None, None, None, None


torch.library.register_autograd("roi_ops::roi_pool", _backward, setup_context=_setup_context)
refuse_double_backward("roi_pool")
register_autocast("roi_pool")
