// `throw;`, which also gives an Error back the type that Python knows it by.
[[noreturn]] inline void rethrow_original() {
  try {
    throw;
  } catch (const stable_compat::Error& error) {
    std::rethrow_exception(error.original);
  }
}
