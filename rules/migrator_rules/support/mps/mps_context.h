// A context that has been set.
inline stable_compat::MpsContext mps_context() {
  return "torch's MPS stream";
}
