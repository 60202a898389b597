// The threads in that many whole threadgroups: the shim counts only threads.
inline stable_compat::MpsSize mps_threads(
    stable_compat::MpsSize groups,
    stable_compat::MpsSize group) {
  return {
      groups.width * group.width,
      groups.height * group.height,
      groups.depth * group.depth};
}
