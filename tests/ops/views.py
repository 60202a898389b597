"""Ways to hold the same values in a view. `VIEWS[name](tensor)` equals `tensor`.

The memory round each view is NaN, so a kernel that drops an offset or a stride cannot pass.
"""

import torch


def _inside(tensor, shape, pick):
    """Copy the tensor into the view that `pick` takes of a poisoned buffer."""
    poison = float("nan") if tensor.is_floating_point() else -7
    view = pick(torch.full(shape, poison, dtype=tensor.dtype, device=tensor.device))
    view.copy_(tensor)
    return view


def _grown(tensor, dim, size):
    shape = list(tensor.shape)
    shape[dim] = size
    return shape


def chunk(tensor):
    return _inside(tensor, _grown(tensor, 0, 3 * len(tensor)), lambda base: base.chunk(3)[1])


def split(tensor):
    rows = len(tensor)
    return _inside(tensor, _grown(tensor, 0, rows + 3), lambda base: base.split([1, rows, 2])[1])


def narrow(tensor):
    """An offset of one element: contiguous, but not aligned for a vector load."""
    count = tensor.numel()
    return _inside(tensor, [count + 2], lambda base: base.narrow(0, 1, count).view(tensor.shape))


def narrow_inner(tensor):
    size = tensor.shape[1]
    return _inside(tensor, _grown(tensor, 1, size + 3), lambda base: base.narrow(1, 2, size))


def unbind(tensor):
    return _inside(tensor, [3, *tensor.shape], lambda base: base.unbind()[2])


def view_of_view(tensor):
    rows = len(tensor)
    shape = [2, *_grown(tensor, 0, 2 * rows + 2)]
    return _inside(tensor, shape, lambda base: base.unbind()[1].chunk(2)[1].narrow(0, 1, rows))


def strided(tensor):
    shape = _grown(tensor, -1, 2 * tensor.shape[-1])
    return _inside(tensor, shape, lambda base: base[..., 1::2])


def transposed(tensor):
    return _inside(tensor, tensor.mT.shape, lambda base: base.mT)


def channels_last(tensor):
    return _inside(tensor, tensor.movedim(1, -1).shape, lambda base: base.movedim(-1, 1))


def dlpack(tensor):
    return torch.from_dlpack(chunk(tensor))


def dlpack_strided(tensor):
    return torch.from_dlpack(strided(tensor))


VIEWS = {
    make.__name__: make
    for make in (
        chunk,
        split,
        narrow,
        narrow_inner,
        unbind,
        view_of_view,
        strided,
        transposed,
        channels_last,
        dlpack,
        dlpack_strided,
    )
}
