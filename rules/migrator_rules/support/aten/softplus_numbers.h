inline torch::stable::Tensor softplus_numbers(
    const torch::stable::Tensor& self,
    double beta,
    double threshold) {
  return stable_compat::in_float(
      "softplus", self, [&](const torch::stable::Tensor& x) {
        const auto scaled = stable_compat::times_number(x, beta);
        const auto linear =
            stable_compat::number_op("aten::gt", "Tensor", scaled, threshold);
        // The unused side must not overflow, or its gradient would be NaN.
        const auto power = stable_compat::tensor_op(
            "aten::exp", "", stable_compat::number_where(linear, 0, scaled));
        const auto curve = stable_compat::number_op(
            "aten::div",
            "Tensor",
            stable_compat::tensor_op("aten::log1p", "", power),
            beta);
        return stable_compat::tensor_op("aten::where", "self", linear, x, curve);
      });
}
