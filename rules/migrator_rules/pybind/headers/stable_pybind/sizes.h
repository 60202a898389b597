namespace pybind11::detail {

template <>
struct type_caster<torch::headeronly::IntHeaderOnlyArrayRef> {
  PYBIND11_TYPE_CASTER(torch::headeronly::IntHeaderOnlyArrayRef, const_name("Tuple[int, ...]"));

  bool load(handle source, bool /*convert*/) {
    make_caster<std::vector<int64_t>> items;
    if (!(isinstance<tuple>(source) || isinstance<list>(source)) || !items.load(source, true)) {
      return false;
    }
    // The numbers must outlive this caster, which a std::optional's discards.
    const std::vector<int64_t>& numbers = items;
    const bytes storage(
        reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int64_t));
    loader_life_support::add_patient(storage);
    value = {reinterpret_cast<const int64_t*>(PyBytes_AsString(storage.ptr())), numbers.size()};
    return true;
  }

  static handle cast(torch::headeronly::IntHeaderOnlyArrayRef sizes, return_value_policy, handle) {
    tuple result(sizes.size());
    for (size_t index = 0; index < sizes.size(); ++index) {
      result[index] = sizes[index];
    }
    return result.release();
  }
};

} // namespace pybind11::detail
