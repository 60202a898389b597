inline torch::stable::Tensor elu_numbers(
    const torch::stable::Tensor& self,
    double alpha,
    double scale,
    double input_scale) {
  return stable_compat::in_float("elu", self, [&](const torch::stable::Tensor& x) {
    const auto positive = stable_compat::number_op("aten::gt", "Tensor", x, 0);
    // The unused side must not overflow, or its gradient would be NaN.
    const auto below = stable_compat::number_where(positive, 0, x);
    const auto curve = stable_compat::tensor_op(
        "aten::expm1", "", stable_compat::times_number(below, input_scale));
    return stable_compat::tensor_op(
        "aten::where",
        "self",
        positive,
        stable_compat::times_number(x, scale),
        stable_compat::times_number(curve, alpha * scale));
  });
}
