inline int thread_count() {
  return static_cast<int>(torch::stable::get_num_threads());
}
