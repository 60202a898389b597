// Calls `Source::value` from the types that TORCH_BOX can carry.
template <typename Source, typename Result, typename... Params>
auto call_widened(const typename stable_compat::Boxing<std::decay_t<Params>>::Wide&... wide) {
  auto args = std::make_tuple(stable_compat::Boxing<std::decay_t<Params>>::narrow(wide)...);
  if constexpr (std::is_void_v<Result>) {
    std::apply(Source::value, args);
  } else {
    return stable_compat::Boxing<std::decay_t<Result>>::widen(std::apply(Source::value, args));
  }
}

template <typename Source, typename Result, typename... Params>
auto box_widened(Result (*)(Params...)) {
  constexpr auto adapter = &call_widened<Source, Result, Params...>;
  using Adapter = std::remove_const_t<decltype(adapter)>;
  return &TORCH_BOX(static_cast<Adapter>(adapter));
}
