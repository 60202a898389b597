"""Both ops from their definitions, in plain torch. Shares no code or method with the kernels.

Inputs are CPU tensors, results are float64, and autograd gives the gradients.
"""

import math

import torch


def _is_valid(roi, images, scale):
    image, *corners = roi
    return 0 <= image < images and all(abs(corner * scale) <= 2**24 for corner in corners)


def _align_weights(start, end, bins, cells, sampling_ratio, aligned):
    """The [bins, cells] matrix that averages one axis: a tent function round each sample."""
    length = end - start if aligned else max(end - start, 1.0)
    samples = sampling_ratio if sampling_ratio > 0 else max(math.ceil(length / bins), 0)
    steps = torch.arange(bins * samples, dtype=torch.float64) + 0.5
    positions = start - (0.5 if aligned else 0.0) + steps * length / max(bins * samples, 1)
    inside = (positions >= -1) & (positions <= cells)
    distances = (positions.clamp(0, cells - 1)[:, None] - torch.arange(cells)).abs()
    tents = (1 - distances).clamp(min=0) * inside[:, None]
    return tents.view(bins, samples, cells).sum(1) / max(samples, 1)


def _pool_each(input, rois, output_size, scale, pool_one):
    maps = input.double()
    nothing = maps.new_zeros(maps.shape[1], *output_size) + maps[:0].sum()
    return torch.stack(
        [
            pool_one(maps[int(roi[0])], *(corner * scale for corner in roi[1:]))
            if _is_valid(roi, len(maps), scale)
            else nothing
            for roi in rois.tolist()
        ]
    )


def roi_align(input, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False):
    def pool_one(image, x1, y1, x2, y2):
        rows = _align_weights(y1, y2, output_size[0], image.shape[1], sampling_ratio, aligned)
        columns = _align_weights(x1, x2, output_size[1], image.shape[2], sampling_ratio, aligned)
        return rows @ image @ columns.T

    return _pool_each(input, rois, output_size, spatial_scale, pool_one)


def _round_half_away(value):
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


def _pool_windows(start, end, bins, dtype):
    """Bin edges are rounded outwards in `dtype`, and that rounding is part of the result."""
    first, last = _round_half_away(start), _round_half_away(end)
    size = torch.tensor(max(last - first + 1, 1), dtype=dtype) / torch.tensor(bins, dtype=dtype)
    edges = (torch.arange(bins + 1, dtype=dtype) * size).tolist()
    return [
        slice(max(first + math.floor(edges[i]), 0), max(first + math.ceil(edges[i + 1]), 0))
        for i in range(bins)
    ]


def _maximum(window):
    cells = window.flatten(1)
    # max() with a dim sends the gradient to the first of equal cells.
    return cells.max(1).values if cells.numel() else cells.sum(1)


def roi_pool(input, rois, output_size, spatial_scale=1.0):
    dtype = torch.promote_types(input.dtype, torch.float32)

    def pool_one(image, x1, y1, x2, y2):
        rows = _pool_windows(y1, y2, output_size[0], dtype)
        columns = _pool_windows(x1, x2, output_size[1], dtype)
        bins = [_maximum(image[:, row, column]) for row in rows for column in columns]
        return torch.stack(bins, dim=1).unflatten(1, output_size)

    return _pool_each(input, rois, output_size, spatial_scale, pool_one)
