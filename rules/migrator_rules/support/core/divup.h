inline int64_t divup(int64_t total, int64_t step) {
  return stable_compat::ceil_div(total, step);
}
