// start, start + step, ... up to but not including end.
inline torch::stable::Tensor arange_numbers(
    const stable_compat::Scalar& start,
    const stable_compat::Scalar& end,
    const stable_compat::Scalar& step,
    stable_compat::TensorOptions options) {
  using torch::headeronly::ScalarType;
  options = stable_compat::infer_dtype(options, {0, start, end, step});
  const double first = start.toDouble(), stride = step.toDouble();
  STD_TORCH_CHECK(stride != 0, "step must be nonzero");
  double steps = (end.toDouble() - first) / stride;
  STD_TORCH_CHECK(std::isfinite(steps), "unsupported range");
  if (!start.isFloatingPoint() && !end.isFloatingPoint()) {
    steps = static_cast<double>(end.toLong() - start.toLong()) / stride;
  }
  STD_TORCH_CHECK(
      steps >= 0, "upper bound and lower bound inconsistent with step sign");
  const auto count = static_cast<int64_t>(std::ceil(steps));
  const bool whole = (!start.isFloatingPoint() && !step.isFloatingPoint()) ||
      stable_compat::number_kind(options.dtype()) < NumberKind::Floating;
  if (count == 0) {
    return stable_compat::empty_with({0}, options);
  }
  auto values = stable_compat::empty_with({count}, options);
  if (!whole) {
    const double last = first + stride * static_cast<double>(count - 1);
    return stable_compat::tensor_op(
        "aten::linspace",
        "Tensor_Tensor_out",
        stable_compat::number_tensor(first),
        stable_compat::number_tensor(last),
        count,
        values);
  }
  // A running sum of int64 steps is exact on every device.
  auto deltas = torch::stable::new_empty(values, {count}, ScalarType::Long);
  stable_compat::fill_number(deltas, step.toLong());
  stable_compat::fill_number(torch::stable::select(deltas, 0, 0), start.toLong());
  stable_compat::tensor_op("aten::cumsum_", "", deltas, int64_t{0}, std::nullopt);
  return torch::stable::copy_(values, deltas);
}
