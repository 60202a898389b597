"""Records what the importable build of roi_ops does: `python -m tests.ops.record DEVICE FILE`.

Both builds register the same op names, so they cannot be loaded into one process.
"""

import sys

import roi_ops
import torch

from tests.ops import cases
from tests.ops.bad_calls import bad_calls
from tests.ops.views import channels_last


def _results(device):
    for dtype in cases.DTYPES[device]:
        # Inexact values, so that any change in the order of a sum shows.
        input = (cases.feature_maps(dtype, device) * 1.1).sin()
        bad = torch.tensor(cases.BAD_BOXES).to(dtype).to(device)
        rois = torch.cat([cases.boxes(dtype, device), bad])
        for case in cases.CASES:
            yield f"{case} {dtype}", case.run(roi_ops, input, rois)
            yield f"{case} {dtype} channels-last", case.run(roi_ops, channels_last(input), rois)


def _message(call):
    try:
        call()
    except RuntimeError as error:
        return str(error)
    return None


def record(device):
    ops = ["roi_align", "_roi_align_backward", "roi_pool", "_roi_pool_backward"]
    return {
        "build": roi_ops.__path__[0],
        "results": dict(_results(device)),
        "errors": {name: _message(call) for name, (call, _) in bad_calls(roi_ops, device).items()},
        "schemas": [str(getattr(torch.ops.roi_ops, op).default._schema) for op in ops],
    }


if __name__ == "__main__":
    torch.save(record(sys.argv[1]), sys.argv[2])
