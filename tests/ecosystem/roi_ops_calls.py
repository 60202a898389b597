"""Calls of the in-tree ops for `migrate verify`."""

import torch
from roi_ops import roi_align, roi_pool

boxes = torch.tensor([[0, 1.5, 2, 9, 7.5], [1, 0, 0, 15, 11], [1, -3, 4, 20, 4.5]])
for dtype in (torch.float32, torch.float64):
    features = torch.randn(2, 3, 12, 16, dtype=dtype, requires_grad=True)
    for op in (roi_align, roi_pool):
        op(features, boxes.to(dtype), (3, 2)).square().sum().backward()
