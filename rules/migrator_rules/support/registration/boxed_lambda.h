template <typename Lambda>
struct SavedLambda {
  static inline decltype(+std::declval<Lambda>()) value = nullptr;
};

// TORCH_BOX for a lambda that captures nothing. C++17 takes none as a template
// argument, so its function is kept under its type, which is unique.
template <typename Lambda>
auto boxed_lambda(Lambda kernel) {
  SavedLambda<Lambda>::value = +kernel;
  return stable_compat::box_widened<SavedLambda<Lambda>>(+kernel);
}
