// Calls an op through the dispatcher, with exactly the types of its schema.
template <typename Result, typename... Args>
Result dispatch_op(const char* name, const Args&... args) {
  StableIValue stack[sizeof...(Args) + 1]{torch::stable::detail::from(args)...};
  const auto call = torch_call_dispatcher(name, "", stack, TORCH_ABI_VERSION);
#ifdef STABLE_TORCH_ERROR_CODE_CHECK // It keeps the op's own message.
  STABLE_TORCH_ERROR_CODE_CHECK(call);
#else
  TORCH_ERROR_CODE_CHECK(call);
#endif
  return torch::stable::detail::to<Result>(stack[0]);
}
