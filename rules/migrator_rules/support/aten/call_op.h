// Calls an op through the dispatcher. Pass every argument of its schema, each
// with exactly the schema's type; `Results` are the types that it returns.
template <typename... Results, typename... Args>
auto call_op(const char* name, const char* overload, const Args&... args) {
  std::array<StableIValue, sizeof...(Args) + sizeof...(Results)> stack{
      torch::stable::detail::from(args)...};
  stable_compat::check_op(
      torch_call_dispatcher(name, overload, stack.data(), TORCH_ABI_VERSION),
      name);
  if constexpr (sizeof...(Results) == 1) {
    return torch::stable::detail::to<Results...>(stack[0]);
  } else if constexpr (sizeof...(Results) > 1) {
    auto next = [&stack, at = size_t{0}]() mutable { return stack[at++]; };
    return std::tuple<Results...>{torch::stable::detail::to<Results>(next())...};
  }
}
