// `self[...] = value` as Python reads it.
inline torch::stable::Tensor& index_set(
    const torch::stable::Tensor& self,
    const std::vector<stable_compat::indexing::TensorIndex>& indices,
    torch::stable::Tensor value) {
  stable_compat::IndexPlan plan(self, indices);
  const bool fills = value.dim() == 0 && value.is_cpu() && plan.view.dim() > 0;
  while (value.dim() > 0 && value.size(0) == 1) { // leading ones always fit
    value = torch::stable::squeeze(value, 0);
  }
  if (!plan.lookups.empty()) {
    stable_compat::tensor_op(
        "aten::index_put_", "", plan.view, plan.lookups, value, false);
  } else if (fills) {
    stable_compat::tensor_op("aten::fill_", "Tensor", plan.view, value);
  } else {
    torch::stable::copy_(plan.view, value);
  }
  return const_cast<torch::stable::Tensor&>(self);
}

inline torch::stable::Tensor& index_set(
    const torch::stable::Tensor& self,
    const std::vector<stable_compat::indexing::TensorIndex>& indices,
    const stable_compat::Scalar& value) {
  // As in ATen, CUDA kernels get the number from the host.
  const auto held = self.is_cuda() ? torch::stable::empty({}, self.scalar_type())
                                   : torch::stable::new_empty(self, {});
  return index_set(self, indices, stable_compat::fill_number(held, value));
}
