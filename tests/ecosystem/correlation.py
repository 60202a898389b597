"""Calls of spatial-correlation-sampler for `migrate verify`. It ships no tests."""

import itertools

import torch
from spatial_correlation_sampler import spatial_correlation_sample

devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
settings = (
    {"patch_size": 3},
    {"kernel_size": 3, "patch_size": (3, 5), "stride": 2, "padding": 1, "dilation_patch": 2},
    {"kernel_size": (2, 3), "dilation": 2, "padding": (2, 1)},
)
for device, options in itertools.product(devices, settings):
    a, b = (torch.randn(2, 4, 9, 11, device=device, requires_grad=True) for _ in range(2))
    spatial_correlation_sample(a, b, **options).square().sum().backward()
