#include <torch/csrc/stable/library.h>

// Autograd, autocast and the fake kernels are in roi_ops/_roi_align.py.
STABLE_TORCH_LIBRARY_FRAGMENT(roi_ops, m) {
  m.def(
      "roi_align(Tensor input, Tensor rois, float spatial_scale, "
      "SymInt pooled_height, SymInt pooled_width, int sampling_ratio, "
      "bool aligned) -> Tensor");
  m.def(
      "_roi_align_backward(Tensor grad, Tensor rois, float spatial_scale, "
      "SymInt batch_size, SymInt height, SymInt width, int sampling_ratio, "
      "bool aligned) -> Tensor");
}
