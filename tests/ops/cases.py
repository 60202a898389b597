"""Seeded inputs and settings for both ops. Does not import the extension."""

from dataclasses import dataclass, field

import torch

NAN, INF = float("nan"), float("inf")

# No sample of the random boxes lands on the map's border, where results jump.
SCALE = 0.4137

# Each fills some blocks of channels in every kernel and leaves a rest. With the larger, the
# CUDA backward of roi_pool sums in shared memory.
CHANNELS = (19, 67)

DTYPES = {
    "cpu": [torch.float32, torch.float64, torch.float16, torch.bfloat16],
    "cuda": [torch.float32, torch.float64, torch.float16, torch.bfloat16],
    "mps": [torch.float32, torch.float16, torch.bfloat16],
}

# Of the largest expected value. Gradients are summed in their own dtype.
_TOLERANCE = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 6e-3, torch.bfloat16: 5e-2}

BAD_BOXES = [
    [2, 0, 0, 20, 20],
    [-1, 0, 0, 20, 20],
    [3e9, 0, 0, 20, 20],
    [NAN, 0, 0, 20, 20],
    [0, NAN, 0, 20, 20],
    [1, 0, 0, 20, NAN],
    [0, NAN, NAN, NAN, NAN],
    [0, -INF, 0, INF, 20],
    [1, 0, 0, 1e30, 1e30],
]

_AWKWARD_BOXES = [
    [0, -9, -7, 63, 55],  # beyond every edge
    [1, 8, 8, 8, 8],  # a point
    [1, 30, 25, 10, 6],  # inside out
    [0, 12, 3, 12.5, 40],  # thinner than a cell
    [1, 90, 80, 120, 110],  # off the map
    [0, -200, -160, 240, 200],  # many times the map
]


@dataclass(frozen=True)
class Case:
    """One op with its settings."""

    op: str
    output_size: tuple
    options: dict = field(default_factory=dict)
    scale: float = SCALE

    def __str__(self):
        settings = [f"{name}={value}" for name, value in self.options.items()]
        return "-".join([self.op, "x".join(map(str, self.output_size)), *settings])

    def __call__(self, module, input, boxes):
        """Run the op as `module` (the extension, torchvision.ops or the reference) has it."""
        function = getattr(module, self.op)
        return function(input, boxes, self.output_size, self.scale, **self.options)

    def run(self, module, input, boxes, grad=None):
        """Return the output, and the input's gradient for `grad` (by default a seeded one)."""
        input = input.detach().requires_grad_()
        output = self(module, input, boxes)
        if grad is None:
            grad = random_values(output.shape, output.dtype, output.device, seed=2)
        return output.detach(), torch.autograd.grad(output, input, grad)[0]


ALIGN = Case("roi_align", (3, 5), {"sampling_ratio": 2, "aligned": True})
POOL = Case("roi_pool", (3, 5))
ONE_PER_OP = [ALIGN, POOL]
CASES = [
    ALIGN,
    Case("roi_align", (7, 7), {"sampling_ratio": 2, "aligned": False}),
    Case("roi_align", (2, 3), {"sampling_ratio": -1, "aligned": True}),
    Case("roi_align", (1, 1), {"sampling_ratio": -1, "aligned": False}),
    Case("roi_align", (2, 2), {"sampling_ratio": 1, "aligned": False}),
    Case("roi_align", (5, 4), {"sampling_ratio": 6, "aligned": True}),
    POOL,
    Case("roi_pool", (7, 7)),
    Case("roi_pool", (1, 1)),
]


def random_values(shape, dtype, device="cpu", seed=0):
    """Normal values that every dtype holds exactly, so that all dtypes see the same numbers."""
    values = torch.randn(shape, generator=torch.Generator().manual_seed(seed))
    return (values.bfloat16().float().mul(1024).round() / 1024).to(dtype).to(device)


def feature_maps(dtype=torch.float32, device="cpu", channels=CHANNELS[0]):
    return random_values((2, channels, 17, 22), dtype, device)


def boxes(dtype=torch.float32, device="cpu", count=8):
    """Ordinary boxes, then the awkward ones. Every dtype holds them exactly."""
    generator = torch.Generator().manual_seed(1)
    images = torch.randint(2, (count, 1), generator=generator)
    corners = torch.randint(-8, 120, (count, 2), generator=generator) / 4
    sizes = torch.randint(4, 120, (count, 2), generator=generator) / 4
    rois = torch.cat([images, corners, corners + sizes], dim=1)
    return torch.cat([rois, torch.tensor(_AWKWARD_BOXES)]).to(dtype).to(device)


def assert_close(actual, expected):
    """Equal within the precision of `actual`, whatever the device and dtype of `expected`."""
    expected = expected.cpu().double()
    limit = _TOLERANCE[actual.dtype] * expected.abs().max().item()
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=0, atol=limit)


def assert_same_results(actual, expected):
    """Outputs are equal bit for bit, and so are gradients where no atomics sum them."""
    torch.testing.assert_close(actual[0], expected[0], rtol=0, atol=0)
    if actual[1].device.type == "cpu":
        torch.testing.assert_close(actual[1], expected[1], rtol=0, atol=0)
    else:
        assert_close(actual[1], expected[1])
