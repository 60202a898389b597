#include <torch/csrc/stable/library.h>

// Autograd, autocast and the fake kernels are in roi_ops/_roi_pool.py.
STABLE_TORCH_LIBRARY_FRAGMENT(roi_ops, m) {
  m.def(
      "roi_pool(Tensor input, Tensor rois, float spatial_scale, "
      "SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)");
  m.def(
      "_roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, "
      "SymInt batch_size, SymInt height, SymInt width) -> Tensor");
}
