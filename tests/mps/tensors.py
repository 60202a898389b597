"""Inputs and comparisons for ops that run on the stand-in."""

import torch


def view(*shape):
    """Counts up from 100, in the second half of a buffer whose first half is NaN."""
    values = 100 + torch.arange(torch.Size(shape).numel(), dtype=torch.float32).view(shape)
    return torch.stack([values * float("nan"), values]).to("mps")[1]


def assert_equal(actual, expected):
    assert actual.is_mps
    torch.testing.assert_close(actual.cpu(), expected.cpu(), rtol=0, atol=0)
