// What is thrown, what catches it, and what a message says.
#include <ATen/ATen.h>
#include <ATen/TensorUtils.h>
#include <ATen/record_function.h>
#include <torch/library.h>

#include <map>
#include <stdexcept>

namespace {

using at::Tensor;

void fail(int how) {
  TORCH_CHECK(how != 0, "checked");
  TORCH_CHECK_VALUE(how != 1, "bad value ", how);
  TORCH_CHECK_INDEX(how != 2, "bad index ", how);
  if (how == 3) throw std::runtime_error("own, with: 3, commas");
  if (how == 4) throw std::invalid_argument("own argument");
  if (how == 5) at::matmul(at::ones({2, 3}), at::ones({2, 3}));
}

std::string value_error(Tensor x) { // => ValueError: bad value 1
  fail(1);
  return "";
}

std::string index_error(Tensor x) { // => IndexError: bad index 2
  fail(2);
  return "";
}

std::string thrown_value_error(Tensor x) { // => ValueError: thrown
  if (x.dim() == 2) C10_THROW_ERROR(ValueError, "thrown"); else return "";
}

std::string check_with_a_type(Tensor x) { // => IndexError: sizes [2, 3]
  TORCH_CHECK_WITH(IndexError, x.dim() == 1, "sizes ", x.sizes());
  return "";
}

std::string argument_check(Tensor x) { // => RuntimeError: invalid argument 2: is [2, 3]
  TORCH_CHECK_ARG(x.dim() == 1, 2, "is ", x.sizes());
  return "";
}

std::string bad_dimension(Tensor x) { // => IndexError: Dimension out of range (expected to be in range of [-2, 1], but got 2)
  return c10::str(x.size(x.dim()));
}

std::string stride_of_a_scalar(Tensor x) { // => IndexError: Dimension specified as -1 but tensor has no dimensions
  int64_t dim = -1;
  return c10::str(x.stride(dim), x.sum().stride(dim));
}

std::string wrapped_dimension(Tensor x) { // => IndexError: Dimension out of range (expected to be in range of [-2, 1], but got -3)
  return c10::str(at::maybe_wrap_dim(-3, x.dim()));
}

std::string runtime_handler(Tensor x) { // => RuntimeError: checked
  try {
    fail(0);
  } catch (const std::runtime_error&) { // not for torch's
    return "swallowed";
  }
  return "";
}

std::string logic_handler(Tensor x) { // => ValueError: bad value 1
  try { fail(1); } catch (std::logic_error& error) { return "swallowed"; }
  return "";
}

std::string own_error_is_caught(Tensor x) try { // => own, with: 3, commas
  fail(3);
  return "";
} catch (const std::runtime_error& error) {
  return error.what();
}

std::string each_handler_gets_its_own(Tensor x) { // => eeerae
  std::string taken;
  for (int how = 0; how < 6; ++how) {
    try {
      fail(how);
    } catch (const std::runtime_error&) {
      taken += "r";
    } catch (const std::invalid_argument&) {
      taken += "a";
    } catch (const std::out_of_range&) {
      taken += "o";
    } catch (const std::exception&) {
      taken += "e";
    }
  }
  return taken;
}

std::string torch_handler(Tensor x) { // => ttt..t
  std::string taken;
  for (int how = 0; how < 6; ++how) {
    try { fail(how); } catch (const c10::Error&) { taken += "t"; } catch (...) { taken += "."; }
  }
  return taken;
}

std::string message_of_a_caught_error(Tensor x) { // => bad index 2
  try { fail(2); } catch (c10::Error& error) { return error.what_without_backtrace(); }
  return "";
}

std::string rethrown_error_keeps_its_type(Tensor x) { // => IndexError: bad index 2
  try { fail(2); } catch (const std::out_of_range&) { return "swallowed"; } catch (...) { throw; }
  return "";
}

std::string nested_handlers(Tensor x) { // => outer
  try {
    try { x.size(7); } catch (const std::runtime_error&) { return "inner"; }
  } catch (const std::exception&) {
    return "outer";
  }
  return "";
}

std::string lookup_is_still_caught(Tensor x) { // => missing
  std::map<int64_t, int> known;
  try { return c10::str(known.at(x.dim())); } catch (const std::out_of_range&) { return "missing"; }
}

enum class Mode { Sum, Mean };

std::string standard_types_in_a_message(Tensor x) { // => 2 3|std::nullopt|4|1|[1, 2]|(1, 2)
  std::optional<int> none, some = 4;
  c10::SmallVector<int64_t, 2> small{1, 2};
  return c10::str(x.sizes().vec(), "|", none, "|", some, "|", Mode::Mean, "|", small, "|", std::make_pair(1, 2));
}

std::string null_check(Tensor x) { // => 0
  return c10::str(*TORCH_CHECK_NOTNULL(x.data_ptr<float>()));
}

std::string other_devices(Tensor x) { // => xla HPU 0 0
  return c10::str(at::kXLA, " ", c10::DeviceTypeName(at::DeviceType::HPU), " ", x.is_xla(), " ", x.device().is_hip());
}

std::string named_dimension_check(Tensor x) { // => RuntimeError: Expected 3-dimensional tensor, but got 2-dimensional tensor for argument #1 'x' (while checking arguments for f)
  at::checkSize("f", at::TensorArg(x, "x", 1), {2, 3});
  at::checkLayout("f", x, at::kStrided);
  at::checkDeviceType("f", {x, x}, at::kCPU);
  at::checkDim("f", x, "x", 1, 3);
  return "";
}

std::string profiled(Tensor x) { // => done
  RECORD_FUNCTION("my scope", std::vector<c10::IValue>({x}));
  x.clone();
  return "done";
}

std::string logged(Tensor x) { // => 2
  int count = 0;
  LOG(INFO) << "quiet " << ++count;
  VLOG(1) << "quiet " << ++count;
  LOG(WARNING) << "sizes " << x.sizes();
  LOG_IF(ERROR, x.dim() == 2) << x.dim() << " dims";
  LOG_IF(ERROR, x.dim() == 3) << ++count;
  CHECK(count == 2) << ++count;
  return c10::str(count);
}

} // namespace
