"""Calls of torch-spline-conv for `migrate verify`. Its source package has no tests."""

import itertools

import torch
from torch_spline_conv import spline_conv

devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
for device, degree in itertools.product(devices, (1, 2, 3)):
    with torch.device(device):
        edges = torch.tensor([[0, 0, 1, 2, 3], [1, 2, 3, 0, 0]])
        sizes, is_open = torch.tensor([5, 4]), torch.tensor([1, 0], dtype=torch.uint8)
        leaves = [
            torch.rand(shape, dtype=torch.double, requires_grad=True)
            for shape in ((4, 2), (5, 2), (20, 2, 3))
        ]

    def scripted(x, pseudo, weight, edges=edges, sizes=sizes, is_open=is_open, degree=degree):
        return spline_conv(x, edges, pseudo, weight, sizes, is_open, degree)

    assert torch.autograd.gradcheck(scripted, leaves, nondet_tol=1e-10, fast_mode=True)

    # The package's functions are TorchScript, whose calls cannot be recorded.
    x, pseudo, weight = leaves
    basis, index = torch.ops.torch_spline_conv.spline_basis(pseudo, sizes, is_open, degree)
    torch.ops.torch_spline_conv.spline_weighting(x[edges[1]], weight, basis, index).sum().backward()
torch.ops.torch_spline_conv.cuda_version()
