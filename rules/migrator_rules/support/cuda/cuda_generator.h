// The given generator, or else the other. It must be one for CUDA.
inline torch::stable::Generator cuda_generator(
    const std::optional<torch::stable::Generator>& given,
    const std::optional<torch::stable::Generator>& otherwise = std::nullopt) {
  STD_TORCH_CHECK(given || otherwise, "Expected Generator but received nullopt");
  const torch::stable::Generator& chosen = given ? *given : *otherwise;
  const auto type = chosen.device().type();
  STD_TORCH_CHECK(
      type == torch::headeronly::DeviceType::CUDA,
      "Expected a 'cuda' device type for generator but found '",
      stable_compat::show_device(type),
      "'");
  return chosen;
}
