// A list as ATen printed a SmallVector, which is "[1, 2]".
template <typename T>
std::string show_list(const std::vector<T>& values) {
  return stable_compat::show(torch::headeronly::HeaderOnlyArrayRef<T>(values));
}
