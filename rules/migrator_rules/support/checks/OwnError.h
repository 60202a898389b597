// A std::runtime_error that is the project's, even if it quotes one of torch's.
struct OwnError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
