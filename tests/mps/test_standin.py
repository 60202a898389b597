"""The stand-in is strict: each fault of a careless port, planted in a correct launch, shows."""

import ctypes
from dataclasses import dataclass, replace

import pytest
import torch

pytestmark = pytest.mark.xdist_group("standin")

SHADER = b"""
#include <metal_stdlib>
using namespace metal;

kernel void scale(device const float* x [[buffer(0)]], device float* y [[buffer(1)]],
                  constant float& factor [[buffer(2)]], uint i [[thread_position_in_grid]]) {
  y[i] = x[i] * factor;
}

kernel void reverse_groups(device const float* x [[buffer(0)]], device float* y [[buffer(1)]],
                           uint i [[thread_position_in_grid]],
                           uint lane [[thread_position_in_threadgroup]],
                           uint lanes [[threads_per_threadgroup]]) {
  threadgroup float shared[8];
  shared[lane] = x[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[i] = shared[lanes - 1 - lane];
}
"""


class ShimError(Exception):
    pass


@dataclass(frozen=True)
class Launch:
    """A correct call of the shim, with a field for each thing that a port can get wrong."""

    kernel: bytes = b"scale"
    factor: object = ctypes.c_float(2)
    threads: int = 10
    group: int = 4
    rows: int = 0  # if any, the grid has two dimensions and the shim picks the group
    keeps_offset: bool = True
    starts_encoding: bool = True
    in_command_block: bool = True


@pytest.fixture
def run(standin):
    shim = standin.install()
    message = shim.torch_exception_get_what_without_backtrace
    message.restype = ctypes.c_char_p
    size = ctypes.c_uint64

    def call(name, *args):
        if getattr(shim, name)(*args):
            raise ShimError(message().decode())

    def encode(launch, kernel, x, y):
        if launch.starts_encoding:
            call("aoti_torch_mps_start_encoding", kernel)
        for index, tensor in enumerate([x, y]):
            handle = ctypes.byref(ctypes.c_void_p(tensor._cdata))
            call("aoti_torch_mps_set_arg_tensor", kernel, index, handle)
        if launch.factor is not None:
            length = size(ctypes.sizeof(launch.factor))
            call("torch_mps_set_arg_bytes", kernel, 2, ctypes.byref(launch.factor), length)
        if launch.rows:
            grid = (size * 2)(launch.threads, launch.rows)
            call("aoti_torch_mps_dispatch_array", kernel, grid, size(2))
            return
        geometry = size(launch.threads), size(launch.group)
        call("aoti_torch_mps_dispatch_single_with_group_size", kernel, *geometry)

    def run(launch, also=lambda x: None):
        library, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        call("aoti_torch_mps_create_shader_library", SHADER, ctypes.byref(library))
        call("aoti_torch_mps_get_kernel_function", library, launch.kernel, ctypes.byref(kernel))
        x = torch.arange(20.0).to("mps").chunk(2)[1]
        x = x if launch.keeps_offset else x.as_strided([10], [1], 0)
        y = torch.zeros(10, device="mps")
        raised = []

        @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        def block(*_):
            try:
                also(x)
                encode(launch, kernel, x, y)
            except Exception as error:
                raised.append(error)

        if launch.in_command_block:
            call("aoti_torch_mps_run_command_block", kernel, block, None)
        else:
            block(None, None)
        if raised:
            raise raised[0]
        return y.cpu().tolist()

    return run


EXPECTED = [2.0 * value for value in range(10, 20)]


def test_a_correct_launch_reads_the_view(run):
    assert run(Launch()) == EXPECTED


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"factor": None}, "scale: buffer 2 is not bound"),
        ({"factor": ctypes.c_double(2)}, "buffer 2 has 8 bytes but the shader takes 4"),
        ({"factor": ctypes.c_bool(True)}, "buffer 2 has 1 bytes but the shader takes 4"),
        ({"factor": (ctypes.c_char * 4097)()}, "size must be in"),
        ({"factor": (ctypes.c_char * 0)()}, "size must be in"),
        ({"kernel": b"scale_float"}, "Failed to create function state object for: scale_float"),
        ({"group": 1025}, "Threadgroup size exceeds 1024"),
        ({"starts_encoding": False}, "has not started encoding"),
        ({"in_command_block": False}, "outside a command block"),
    ],
)
def test_a_planted_fault_is_an_error(run, fault, message):
    with pytest.raises(ShimError, match=message):
        run(replace(Launch(), **fault))


def test_a_dropped_offset_reads_the_parents_first_elements(run):
    assert run(Launch(keeps_offset=False)) == [2.0 * value for value in range(10)]


def test_a_group_count_passed_as_a_thread_count_leaves_work_undone(run):
    assert run(Launch(threads=3)) == EXPECTED[:3] + [0.0] * 7


def test_an_op_inside_a_command_block_is_an_error(run):
    with pytest.raises(RuntimeError, match="inside a command block"):
        run(Launch(), also=lambda x: x + 1)


def test_a_default_group_of_one_short_row_is_an_error_where_rows_must_be_packed(run, standin):
    with standin.packed_rows(), pytest.raises(ShimError, match="room for another row"):
        run(Launch(rows=2))


def test_barriers_hold_and_the_last_group_is_cut_short(run):
    assert run(Launch(b"reverse_groups")) == [13, 12, 11, 10, 17, 16, 15, 14, 19, 18]
