"""Turns the public arguments into those of the ops."""

from collections.abc import Sequence

import torch


def as_rois(boxes, like):
    """Return boxes as one [K, 5] tensor whose rows are (image, x1, y1, x2, y2)."""
    if isinstance(boxes, torch.Tensor):
        return boxes
    rows = []
    for image, corners in enumerate(boxes):
        if corners.dim() != 2 or corners.shape[1] != 4:
            raise ValueError(f"boxes[{image}] must have shape [L, 4], got {list(corners.shape)}")
        rows.append(torch.cat([torch.full_like(corners[:, :1], image), corners], dim=1))
    return torch.cat(rows) if rows else like.new_empty((0, 5))


def as_pair(output_size):
    """Return (height, width) from one number or two."""
    if not isinstance(output_size, Sequence):
        return output_size, output_size
    if len(output_size) != 2:
        raise ValueError(f"output_size must be a number or (height, width), got {output_size}")
    return output_size[0], output_size[1]


def pooled_shape(input, rois, pooled_height, pooled_width):
    """The output's shape, for fake kernels, after the checks that the real ones make."""
    torch._check(input.dim() == 4, lambda: "expected a 4-dimensional tensor")
    torch._check(rois.dim() == 2, lambda: "rois must have shape [K, 5]")
    torch._check(rois.shape[1] == 5, lambda: "rois must have shape [K, 5]")
    torch._check(rois.dtype == input.dtype, lambda: f"rois must have dtype {input.dtype}")
    return rois.shape[0], input.shape[1], pooled_height, pooled_width
