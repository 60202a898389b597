// `self[...]` as Python reads it.
inline torch::stable::Tensor index_get(
    const torch::stable::Tensor& self,
    const std::vector<stable_compat::indexing::TensorIndex>& indices) {
  const stable_compat::IndexPlan plan(self, indices);
  if (!plan.lookups.empty()) {
    return stable_compat::tensor_op(
        "aten::index", "Tensor", plan.view, plan.lookups);
  }
  return plan.view.get() == self.get()
      ? stable_compat::tensor_op("aten::alias", "", self)
      : plan.view;
}
