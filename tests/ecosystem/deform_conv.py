"""Compares mps-deform-conv, on the MPS stand-in, with the same convolution in eager torch."""

import torch
from mps_deform_conv import deform_conv2d
from torch.nn.functional import grid_sample


def reference(image, offset, weight, bias, mask):
    """A 3 by 3 kernel with a padding of 1: each tap samples the image at its shifted position."""
    height, width = image.shape[2:]
    rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    total = bias.view(1, -1, 1, 1)
    for tap in range(9):
        y = rows + tap // 3 - 1 + offset[:, 2 * tap]
        x = columns + tap % 3 - 1 + offset[:, 2 * tap + 1]
        grid = torch.stack([2 * x / (width - 1) - 1, 2 * y / (height - 1) - 1], dim=-1)
        sampled = grid_sample(image, grid, align_corners=True) * mask[:, tap : tap + 1]
        total = total + torch.einsum("oc,nchw->nohw", weight[:, :, tap // 3, tap % 3], sampled)
    return total


def plain(tensor):
    return tensor.to("mps")


def at_an_offset(tensor):
    return torch.stack([torch.full_like(tensor, torch.nan), tensor]).to("mps")[1]


def strided(tensor):
    return torch.stack([torch.full_like(tensor, torch.nan), tensor], dim=-1).to("mps")[..., 1]


torch.manual_seed(0)
shapes = [(2, 3, 6, 5), (2, 18, 6, 5), (4, 3, 3, 3), (4,), (2, 9, 6, 5)]
inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
expected = reference(*inputs)
upstream = torch.randn_like(expected)
gradients = torch.autograd.grad(expected, inputs, upstream)

for place in (plain, at_an_offset, strided):
    leaves = [place(tensor.detach()).detach().requires_grad_() for tensor in inputs]
    actual = deform_conv2d(*leaves[:4], padding=(1, 1), mask=leaves[4])
    torch.testing.assert_close(actual.detach().cpu(), expected.detach(), rtol=1e-4, atol=1e-4)
    actual.backward(upstream.to("mps"))
    for leaf, gradient in zip(leaves, gradients, strict=True):
        torch.testing.assert_close(leaf.grad.cpu(), gradient, rtol=1e-4, atol=1e-4)
    print(f"{place.__name__}: the result and 5 gradients match")
