// The only element of a tensor, converted to T.
template <typename T>
T item(const torch::stable::Tensor& self) {
  const auto read = [&](auto shim, auto value) {
    stable_compat::check_shim(shim(self.get(), &value), "item");
    return static_cast<T>(value);
  };
  constexpr bool is_signed = std::is_signed_v<T>;
  if constexpr (std::is_same_v<T, bool>) {
    return read(aoti_torch_item_bool, bool{});
  } else if constexpr (std::is_same_v<T, float>) {
    return read(aoti_torch_item_float32, float{});
  } else if constexpr (std::is_same_v<T, double>) {
    return read(aoti_torch_item_float64, double{});
  } else if constexpr (std::is_same_v<T, torch::headeronly::Half>) {
    return read(aoti_torch_item_float16, T{});
  } else if constexpr (std::is_same_v<T, torch::headeronly::BFloat16>) {
    return read(aoti_torch_item_bfloat16, T{});
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 1) {
    return is_signed ? read(aoti_torch_item_int8, int8_t{})
                     : read(aoti_torch_item_uint8, uint8_t{});
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 2) {
    return is_signed ? read(aoti_torch_item_int16, int16_t{})
                     : read(aoti_torch_item_uint16, uint16_t{});
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 4) {
    return is_signed ? read(aoti_torch_item_int32, int32_t{})
                     : read(aoti_torch_item_uint32, uint32_t{});
  } else if constexpr (std::is_integral_v<T>) {
    return is_signed ? read(aoti_torch_item_int64, int64_t{})
                     : read(aoti_torch_item_uint64, uint64_t{});
  } else {
    // No shim reads the other types (complex, float8), so convert on the host.
    const auto host = torch::stable::to(
        stable_compat::tensor_op(
            "aten::resolve_neg",
            "",
            stable_compat::tensor_op("aten::resolve_conj", "", self)),
        torch::headeronly::CppTypeToScalarType<T>::value,
        std::nullopt,
        torch::stable::Device(torch::headeronly::DeviceType::CPU));
    STD_TORCH_CHECK(
        host.numel() == 1,
        "a Tensor with ",
        host.numel(),
        " elements cannot be converted to Scalar");
    STD_TORCH_CHECK(host.const_data_ptr(), "the tensor has no data to read");
    return *static_cast<const T*>(host.const_data_ptr());
  }
}
