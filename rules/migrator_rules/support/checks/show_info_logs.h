inline void show_info_logs() {
  stable_compat::log_threshold() = 0;
}
