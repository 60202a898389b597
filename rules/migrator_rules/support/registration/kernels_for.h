// What STABLE_TORCH_LIBRARY_IMPL opens, for use inside another library's block.
// The kernels stay registered until this library is unloaded.
inline torch::stable::detail::StableLibrary& kernels_for(const char* ns, const char* key) {
  using Library = torch::stable::detail::StableLibrary;
  static std::list<Library> opened;
  return opened.emplace_back(Library::Kind::IMPL, ns, key, __FILE__, __LINE__);
}
