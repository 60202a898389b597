// `self[...] = value` as Python reads it.
inline torch::stable::Tensor& index_set(
    const torch::stable::Tensor& self,
    const std::vector<stable_compat::indexing::TensorIndex>& indices,
    torch::stable::Tensor value) {
  stable_compat::IndexPlan plan(self, indices);
  const bool fills = value.dim() == 0 && value.is_cpu() && plan.view.dim() > 0;
  // Leading ones always fit. Only ranks are read, so that sizes stay symbolic.
  int64_t rank = plan.view.dim(), lookup_rank = 0;
  for (const auto& lookup : plan.lookups) {
    if (lookup) {
      const bool is_mask = lookup->element_size() == 1;
      rank -= is_mask ? lookup->dim() : 1;
      lookup_rank = std::max<int64_t>(lookup_rank, is_mask ? 1 : lookup->dim());
    }
  }
  for (int64_t extra = value.dim() - rank - lookup_rank; extra > 0; --extra) {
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
