// Whether the exception being handled is a failed check or a failed call into
// torch. torch's stable headers throw a plain std::runtime_error for both, so
// only the form of the message tells them from the project's own.
inline bool caught_torch_error() {
  try {
    throw;
  } catch (const stable_compat::RaisedByTorch&) {
    return true;
  } catch (const std::runtime_error& error) {
    const std::string text = error.what();
    const auto has = [&](const char* part) {
      return text.find(part) != std::string::npos;
    };
    // A check starts with "function, file:line, ".
    const size_t file = text.find(", ");
    const size_t message = text.find(", ", file + 1);
    const size_t line = text.find_last_not_of("0123456789", message - 1);
    const bool is_check = message != std::string::npos &&
        text.find_first_of(" :") == file + 1 && text[line] == ':' &&
        line + 1 < message;
    const bool is_cuda_error = text.rfind("CUDA error: ", 0) == 0 &&
        (has("CUDA_LAUNCH_BLOCKING") || has("Search for `"));
    return typeid(error) == typeid(std::runtime_error) &&
        (is_check || is_cuda_error || has(" API call failed at "));
  } catch (...) {
    return false;
  }
}
