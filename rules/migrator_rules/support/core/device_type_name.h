inline std::string device_type_name(
    torch::headeronly::DeviceType type,
    bool lower_case = false) {
  std::string name = stable_compat::show_device(type);
  for (char& letter : name) {
    letter += lower_case ? 0 : 'A' - 'a';
  }
  return name;
}
