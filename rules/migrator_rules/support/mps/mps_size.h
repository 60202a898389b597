// An extent from a list of one to three lengths.
template <typename Lengths = std::initializer_list<uint64_t>>
stable_compat::MpsSize mps_size(const Lengths& lengths) {
  const std::vector<uint64_t> all(std::begin(lengths), std::end(lengths));
  STD_TORCH_CHECK(
      !all.empty() && all.size() <= 3, "A dispatch has 1 to 3 dimensions");
  return {all[0], all.size() > 1 ? all[1] : 1, all.size() > 2 ? all[2] : 1};
}
