// Starts a tensor over the caller's memory; `make_tensor()` finishes it.
inline stable_compat::BlobMaker for_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes) {
  return {data, sizes};
}
