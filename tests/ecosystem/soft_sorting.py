"""Calls of torchsort for `migrate verify`. Its own tests need a package that is not on PyPI."""

import itertools

import torch
import torchsort

devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
functions = (torchsort.soft_rank, torchsort.soft_sort)
for device, function, kind in itertools.product(devices, functions, ("l2", "kl")):
    for shape in ((3, 5), (40, 33)):
        x = torch.randn(shape, device=device, requires_grad=True)
        function(x, kind, 0.5).square().sum().backward()
