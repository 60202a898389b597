// `a == b` for code that compares values of many types, lists of sizes among them.
template <typename A, typename B>
bool are_equal(const A& a, const B& b) {
  using Sizes = torch::headeronly::IntHeaderOnlyArrayRef;
  if constexpr (std::is_same_v<A, Sizes> || std::is_same_v<B, Sizes>) {
    return Sizes(a).equals(b);
  } else {
    return a == b;
  }
}
