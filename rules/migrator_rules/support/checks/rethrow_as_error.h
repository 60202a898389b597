// Throws the exception being handled again, as an Error if it is torch's.
[[noreturn]] inline void rethrow_as_error() {
  try {
    throw;
  } catch (const stable_compat::Error&) {
    throw;
  } catch (const std::exception& error) {
    if (stable_compat::caught_torch_error()) {
      throw stable_compat::Error(error.what());
    }
    throw;
  }
}
