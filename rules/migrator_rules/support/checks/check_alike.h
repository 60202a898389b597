// Compares each defined tensor with the first, and fails in ATen's words.
template <typename Alike, typename Describe>
void check_alike(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args,
    const char* what,
    const char* label,
    Alike alike,
    Describe describe) {
  const TensorArg* first = nullptr;
  for (const TensorArg& arg : args) {
    if (first && arg->defined() && !alike(*first, arg)) {
      std::ostringstream text;
      text << "Expected tensor for " << *first << " to have " << what
           << " as tensor for " << arg << "; but " << label << describe(**first)
           << " does not equal " << describe(*arg)
           << " (while checking arguments for " << from << ")";
      STD_TORCH_CHECK(false, text.str());
    }
    first = first || !arg->defined() ? first : &arg;
  }
}
