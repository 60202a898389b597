// The C++ frontend's functions, and c10's small utilities.
#include <c10/util/hash.h>
#include <torch/library.h>
#include <torch/nn/functional.h>

#include <unordered_map>

namespace {

namespace F = torch::nn::functional;
using at::Tensor;
using torch::autograd::tensor_list;

std::string told(const Tensor& y) {
  return c10::str(y.sizes(), " ", y.scalar_type(), " ", (y * y).sum().item<float>());
}

std::string convolution(Tensor x) { // => [1, 2, 3, 2] Float 225
  const Tensor image = x.view({1, 2, 1, 3}), weight = at::ones({2, 1, 1, 2});
  const int step = 2;
  return told(F::conv2d(image, weight, F::Conv2dFuncOptions().groups(2).stride(std::vector<int64_t>{1, step}).padding(1).bias(x.select(1, 0))));
}

std::string last_setter_wins(Tensor x) { // => [1, 1, 2] Float 58
  return told(F::conv1d(x.unsqueeze(0), at::ones({1, 2, 1}), F::Conv1dFuncOptions().stride(3).stride(2)));
}

std::string transposed(Tensor x) { // => [1, 1, 4, 4] Float 356
  return told(F::conv_transpose2d(x.view({1, 1, 2, 3}), at::ones({1, 1, 2, 2}), F::ConvTranspose2dFuncOptions().dilation({2, 1})));
}

std::string pools(Tensor x) { // => [1, 1, 1, 2] Float 12.5556 [1, 1, 2, 2] Float 46
  const Tensor image = x.view({1, 1, 2, 3});
  return told(F::avg_pool2d(image, F::AvgPool2dFuncOptions(2).ceil_mode(true).divisor_override(3))) + " " +
      told(F::max_pool2d(image, F::MaxPool2dFuncOptions({1, 2}).stride(1)));
}

std::string activations(Tensor x) { // => [2, 3] Float 8.5 [2, 3] Float 4.55535 [2, 3] Double 2.72894 [2, 3] Float 15.8881 [2, 3] Float 16.1371
  const Tensor y = x - 3;
  return told(F::leaky_relu(y, F::LeakyReLUFuncOptions().negative_slope(0.5))) + " " + told(F::gelu(y, F::GELUFuncOptions().approximate("tanh"))) + " " +
      told(F::softmax(y, F::SoftmaxFuncOptions(0).dtype(torch::kDouble))) + " " + told(F::log_softmax(y, F::LogSoftmaxFuncOptions(1))) + " " + told(F::logsigmoid(y));
}

std::string normalised(Tensor x) { // => [2, 3] Float 2.4 [2, 3, 7] Long 6
  return told(F::layer_norm(x, F::LayerNormFuncOptions({3}).eps(1))) + " " + told(F::one_hot(x.to(at::kLong), 7));
}

std::string hashed(Tensor x) { // => 4 4 01
  using Key = std::tuple<std::vector<int64_t>, at::ScalarType, at::Device>;
  std::unordered_map<Key, int, c10::hash<Key>> counts;
  std::unordered_map<at::Device, int> devices;
  for (const Tensor& y : tensor_list{x, x + 1, x.t(), x.to(at::kInt), x.to(at::kMeta)}) {
    ++counts[Key(y.sizes().vec(), y.scalar_type(), y.device())];
    ++devices[y.device()];
  }
  return c10::str(counts.size(), " ", devices[x.device()], " ", c10::get_hash(1, 2) == c10::get_hash(2, 1), c10::hash<int>()(3) == c10::hash<int>{}(3));
}

} // namespace
