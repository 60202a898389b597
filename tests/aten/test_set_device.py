"""Runs against a model of two devices, since torch defers a switch to one without a context."""

from tests import harness

SOURCE = """
#include <c10/cuda/CUDAFunctions.h>

void move_to(int device) { c10::cuda::SetDevice(device); }
"""
MODEL = """
#include <cstdio>
#include <initializer_list>

static int in_cuda = 1, deferred = 0, guards = 0;
extern "C" {
int cudaSetDevice(int device) { in_cuda = device; return 0; }
int aoti_torch_get_current_device_index(int* device) {
  *device = deferred >= 0 ? deferred : in_cuda;
  return 0;
}
int aoti_torch_create_device_guard(int device, void** guard) {
  in_cuda = device, deferred = -1, ++guards, *guard = &guards;
  return 0;
}
int aoti_torch_delete_device_guard(void*) { deferred = 0; return 0; }
}
void move_to(int);

int main() {
  for (int device : {1, 1, 2}) {
    int seen;
    move_to(device);
    aoti_torch_get_current_device_index(&seen);
    std::printf("%d %d %d;", in_cuda, seen, guards);
  }
}
"""


@harness.needs_nvcc
def test_torch_sees_the_new_device_even_if_it_had_deferred_another(tmp_path):
    root = harness.make_project(tmp_path / "project", {"move.cpp": SOURCE})
    harness.port_cleanly(root)
    model = harness.make_project(tmp_path, {"model.cpp": MODEL}) / "model.cpp"
    objects = harness.compile_stable(root, "-DUSE_CUDA")
    library = harness.link(objects, tmp_path / "libported.so")
    harness.run(["g++", model, library, "-o", tmp_path / "model"])
    assert harness.run([tmp_path / "model"]) == "1 1 1;1 1 1;2 2 1;"
