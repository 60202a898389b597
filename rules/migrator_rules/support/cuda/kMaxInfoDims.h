// The room for dimensions in a TensorInfo.
inline constexpr int kMaxInfoDims = 25;
