// Everyday C++ around tensors, written without a look at the rules.
#include <ATen/ATen.h>
#include <ATen/AccumulateType.h>
#include <ATen/NumericUtils.h>
#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>
#include <c10/util/BFloat16-math.h>
#include <torch/library.h>

#include <future>
#include <iomanip>
#include <unordered_map>

#define EXPECT_SAME(a, b) TORCH_CHECK((a) == (b), #a " differs: ", a, " vs ", (b))
#define REQUIRE(cond) AT_ASSERTM(cond, "required")
#define UNSUPPORTED(what) AT_ERROR(what, " is unsupported")
#define FAIL_WITH(...) TORCH_CHECK(false, __VA_ARGS__)

namespace at {
namespace native {
static int64_t rows_of(const Tensor& self, IntArrayRef shape) {
  return self.scalar_type() == kFloat ? self.size(0) + shape.size() : -1;
}
} // namespace native
} // namespace at

namespace {

using at::Tensor;

std::string half_limits(Tensor x) { // => 65504 -65504 inf 0.0078125 448 1
  using H = std::numeric_limits<at::Half>;
  using B = std::numeric_limits<at::BFloat16>;
  return c10::str(H::max(), " ", H::lowest(), " ", H::infinity(), " ", B::epsilon(), " ", std::numeric_limits<at::Float8_e4m3fn>::max(), " ", H::is_specialized);
}

std::string bfloat_math(Tensor x) { // => 2.01562 2 0.777344 0 0.699219
  at::BFloat16 v = 0.7f;
  return c10::str(std::exp(v), " ", sizeof(std::sqrt(v)), " ", std::pow(v, v), " ", std::isnan(v), " ", std::abs(-v));
}

std::string half_math_by_using(Tensor x) { // => 2.01367 2 1 2.60156
  using std::exp;
  at::Half v = 0.7f;
  return c10::str(exp(v), " ", sizeof(exp(v)), " ", std::max(v, at::Half(1)), " ", v * 3 + 0.5);
}

template <typename T> std::string softplus(T v) { return c10::str(std::log1p(std::exp(v)), ":", sizeof(std::exp(v))); }

std::string math_in_a_template(Tensor x) { // => 1.54102:2 1.54101:4 1.54101:8 2.12693:8
  return softplus(at::Half(1.3f)) + " " + softplus(1.3f) + " " + softplus(1.3) + " " + softplus(2);
}

std::string complex_math(Tensor x) { // => 5 (3,4) (1.5,-2) 25 2 -0.927295
  c10::complex<float> z(3, -4);
  return c10::str(std::abs(z), " ", std::conj(z), " ", z / 2.f, " ", std::norm(z), " ", std::real(std::sqrt(z)), " ", std::arg(z));
}

std::string c_math(Tensor x) { // => 2.5 1099511627776 8 8 8
  return c10::str(abs(-2.5), " ", abs(-(int64_t(1) << 40)), " ", sizeof(fabs(1.f)), " ", sizeof(sqrt(2.f)), " ", sizeof(floor(1.f)));
}

std::string nan_test(Tensor x) { // => 100
  return c10::str(at::_isnan(at::Half(NAN)), at::_isnan(3), at::_isnan(1.0));
}

std::string default_dtype_object(Tensor x) { // => 0 0 nullptr (uninitialized)
  caffe2::TypeMeta unset;
  return c10::str(x.to(at::kByte).dtype() == caffe2::TypeMeta(), " ", unset == x.to(at::kByte).dtype(), " ", unset);
}

template <typename T> std::string shown(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

std::string printed_in_a_template(Tensor x) { // => Float[2, 3]cpu3
  return shown(x.scalar_type()) + shown(x.sizes()) + shown(x.device()) + shown(3);
}

template <typename... Parts> void require(bool ok, const Parts&... parts) { TORCH_CHECK(ok, parts...); }

std::string printed_from_a_pack(Tensor x) { // => RuntimeError: got [2, 3] on cpu 3
  require(x.dim() == 1, "got ", x.sizes(), " on ", x.device(), " ", 3);
  return "";
}

std::string printed_by_a_macro(Tensor x) { // => RuntimeError: x.sizes() differs: [2, 3] vs [3, 2]
  EXPECT_SAME(x.dim(), 2);
  EXPECT_SAME(x.device(), at::kCPU);
  Tensor y = x.t();
  EXPECT_SAME(x.sizes(), y.sizes());
  return "";
}

std::string printed_through_variadic_macro(Tensor x) { // => RuntimeError: as float with [3, 1]
  FAIL_WITH("as ", x.dtype(), " with ", x.strides());
}

std::string comparison_of_variables(Tensor x) { // => RuntimeError: Check failed: have == want (float vs. long int).
  const auto have = x.dtype(), want = x.to(at::kLong).dtype();
  TORCH_CHECK_EQ(have, want);
  return "";
}

std::string comparison_of_shapes(Tensor x) { // => RuntimeError: Check failed: shape == x.strides() ([2, 3] vs. [3, 1]). in [2, 3]
  at::IntArrayRef shape = x.sizes();
  if (x.dim() == 2) TORCH_CHECK_EQ(shape, x.strides()) << "in " << x.sizes(); else return "other";
  return "";
}

std::string comparison_with_an_effect(Tensor x) { // => 1
  int calls = 0;
  TORCH_CHECK_LT(calls++, 5);
  TORCH_CHECK_NE(x.dim() & 1, 1);
  TORCH_DCHECK_GE(x.dim(), 1);
  return c10::str(calls);
}

std::string else_after_a_checking_macro(Tensor x) { // => matrix
  if (x.dim() == 1) REQUIRE(x.numel() == 0); else if (x.dim() == 3) UNSUPPORTED("3d"); else return "matrix";
  return "";
}

std::string message_is_lazy(Tensor x) { // => 0
  int built = 0;
  TORCH_CHECK(true, ++built);
  TORCH_CHECK_VALUE(true, ++built);
  TORCH_INTERNAL_ASSERT(true, ++built);
  return c10::str(built);
}

std::string message_with_manipulators(Tensor x) { // => RuntimeError: ff 3.14 A 1 0.5
  TORCH_CHECK(false, std::hex, 255, " ", std::setprecision(3), 3.14159, " ", uint8_t(65), " ", true, " ", at::Half(0.5));
}

std::string message_from_a_string(Tensor x) { // => ValueError: shape [2, 3]
  const std::string why = "shape " + c10::str(x.sizes());
  TORCH_CHECK_VALUE(false, why);
}

std::string type_as_a_value(Tensor x) { // => CPUFloatType CPUFloatType float
  return x.toString() + " " + x.type().toString() + " " + shown(std::string(x.dtype().name()));
}

std::string type_in_an_error(Tensor x) { // => RuntimeError: no kernel for torch.FloatTensor or CPUBoolType
  AT_ERROR("no kernel for ", x.toString(), " or ", x.to(at::kBool).type());
}

std::string small_vector_keeps_its_place(Tensor x) { // => 1 8 1
  c10::SmallVector<int64_t, 8> dims{7};
  const int64_t* first = &dims[0];
  for (int i = 0; i < 6; ++i) dims.push_back(i);
  at::DimVector shape;
  shape.push_back(1);
  const int64_t* head = shape.data();
  shape.push_back(2);
  return c10::str(first == &dims[0], " ", dims.capacity(), " ", head == shape.data());
}

std::string small_vector_as_a_shape(Tensor x) { // => [2, 3, 1][2, 3, 1]
  at::DimVector shape(x.sizes());
  shape.append({1, 1});
  shape.back() = shape.pop_back_val() * 1;
  return c10::str(x.view(shape).sizes(), shape);
}

std::string slices_of_sizes(Tensor x) { // => [3][2]3110
  return c10::str(x.sizes().slice(1), x.sizes().slice(0, 1), x.sizes().back(), x.sum().sizes().empty(), x.sizes() == at::IntArrayRef({2, 3}), std::vector<int64_t>{2, 3} != x.sizes());
}

std::string size_past_the_end(Tensor x) { // => torch
  try { return c10::str(x.sizes().at(5)); } catch (const std::out_of_range&) { return "standard"; } catch (const std::exception&) { return "torch"; }
}

std::string sizes_follow_the_tensor(Tensor x) { // => 33
  Tensor y = x.clone();
  const auto sizes = y.sizes();
  y.t_();
  return c10::str(sizes[0], y.size(0));
}

const char* width(int8_t) { return "narrow"; }
const char* width(int) { return "int"; }
const char* width(int64_t) { return "wide"; }
const char* width(size_t) { return "unsigned"; }

std::string overloads_on_queries(Tensor x) { // => wideunsignedunsignedwideintunsigned
  return c10::str(width(x.element_size()), width(x.itemsize()), width(x.nbytes()), width(x.dim()), width(at::get_num_threads()), width(x.dtype().itemsize()));
}

std::string overloads_on_a_device_index(Tensor x) { // => narrownarrow
  return c10::str(width(x.get_device()), width(x.device().index()));
}

std::string device_index_in_a_key(Tensor x) { // => cuda:-1-1
  return "cuda:" + std::to_string(x.get_device()) + std::to_string(x.device().index());
}

std::string devices_from_text(Tensor x) { // => cuda:1 cuda:1 10111
  at::Device a("cuda:1"), b("cpu"), c(at::kCPU, 0);
  return c10::str(a, " ", a.str(), " ", b == x.device(), c == x.device(), a.has_index(), x.device() != at::kCUDA, int(a.index()));
}

std::string dtype_numbers(Tensor x) { // => 6 4 BFloat16 Float
  std::unordered_map<at::ScalarType, int> cost{{at::kFloat, 4}};
  return c10::str(int(x.scalar_type()), " ", cost[x.scalar_type()], " ", c10::toString(at::kBFloat16), " ", toString(x.scalar_type()));
}

std::string dtype_properties(Tensor x) { // => 0111FloatDouble
  return c10::str(at::isSignedType(at::kByte), at::isSignedType(at::kHalf), at::isReducedFloatingType(at::kHalf), at::isFloat8Type(at::kFloat8_e5m2), at::toOpMathType(at::kHalf), c10::toRealValueType(at::kComplexDouble));
}

std::string wider_sums(Tensor x) { // => 16777217 16777216 2049
  at::acc_type<float, false> host = 16777216.f;
  at::acc_type<float, true> device = 16777216.f;
  at::opmath_type<at::Half> half = 2048;
  host += 1, device += 1, half += 1;
  return c10::str(int64_t(host), " ", int64_t(device), " ", half);
}

std::string ranges(Tensor x) { // => -101100 1 2
  std::string seen;
  for (auto i : c10::irange(-2)) seen += "!";
  for (auto i : c10::irange(-1, 2)) seen += c10::str(i);
  for (auto i : c10::irange(x.sizes().size())) seen += c10::str(i - 1 > 5);
  const auto range = c10::irange(3);
  return seen + c10::str(std::vector<int>(range.begin(), range.end()));
}

std::string quotients(Tensor x) { // => 1073741824 0 -1
  return c10::str(at::divup(2147483647, 2), " ", at::divup(x.sizes().size(), -1), " ", at::divup(-3, 2));
}

std::string dispatch_reads_its_dtype_once(Tensor x) { // => 14
  int reads = 0;
  auto dtype = [&] { return ++reads, x.scalar_type(); };
  const size_t size = AT_DISPATCH_FLOATING_TYPES(dtype(), "f", [&] { return sizeof(scalar_t); });
  return c10::str(reads, size);
}

std::string dispatch_failure_is_caught(Tensor x) { // => torch
  try {
    AT_DISPATCH_INTEGRAL_TYPES(x.scalar_type(), "count", [&] {});
  } catch (const std::runtime_error&) {
    return "standard";
  } catch (const c10::Error&) {
    return "torch";
  }
  return "";
}

std::string wrong_pointer_is_caught(Tensor x) { // => torch
  try { return c10::str(*x.data_ptr<int>()); } catch (const std::runtime_error&) { return "standard"; } catch (...) { return "torch"; }
}

std::string inner_index_error_is_caught(Tensor x) { // => torch
  try { return c10::str(x.select(0, 9).numel()); } catch (const std::logic_error&) { return "standard"; } catch (...) { return "torch"; }
}

std::string error_from_another_thread(Tensor x) { // => torch
  auto task = std::async(std::launch::deferred, [&] { TORCH_CHECK(x.dim() == 0, "late"); });
  try { task.get(); } catch (const std::runtime_error&) { return "standard"; } catch (const std::exception&) { return "torch"; }
  return "";
}

std::string error_wrapped_by_the_project(Tensor x) { // => standard
  try {
    try { x.view({5}); } catch (const std::exception& error) { throw std::runtime_error(std::string("while viewing: ") + error.what()); }
  } catch (const std::runtime_error&) {
    return "standard";
  }
  return "";
}

std::string shim_error_wrapped_by_the_project(Tensor x) { // => standard
  try {
    try { x.size(5); } catch (const std::exception& error) { throw std::runtime_error(error.what()); }
  } catch (const std::runtime_error&) {
    return "standard";
  }
  return "";
}

struct Retryable : std::runtime_error { using std::runtime_error::runtime_error; };

std::string error_told_by_a_cast(Tensor x) { // => torch
  try { TORCH_CHECK(false, "no"); } catch (const std::exception& error) { return dynamic_cast<const std::runtime_error*>(&error) ? "standard" : "torch"; }
  return "";
}

std::string accessor_on_a_transpose(Tensor x) { // => 312 12 [3, 2]
  Tensor t = x.t();
  auto a = t.accessor<float, 2>();
  auto row = a[2];
  row[0] += 10;
  return c10::str(a.size(0), a.stride(0), row.size(0), " ", x.data_ptr<float>()[2], " ", a.sizes());
}

std::string pointer_after_a_resize(Tensor x) { // => 1001 5
  Tensor y = x.clone(), same = y;
  y.resize_({100});
  return c10::str(same.numel(), same.data_ptr<float>() == y.data_ptr<float>(), " ", same.data_ptr<float>()[5]);
}

std::string write_through_a_const_pointer(Tensor x) { // => 09
  Tensor lazy = at::_lazy_clone(x);
  const float* p = lazy.data_ptr<float>();
  const_cast<float*>(p)[0] = 9;
  return c10::str(x.const_data_ptr<float>()[0], lazy.const_data_ptr<float>()[0]);
}

std::string bytes_of_a_sparse_tensor(Tensor x) { // => throws
  try { return c10::str(x.to_sparse().nbytes()); } catch (const std::exception&) { return "throws"; }
}

std::string cached_between_calls(Tensor x) { // => 01
  static Tensor cache;
  const bool hit = cache.is_cpu() && cache.dtype() == x.dtype();
  cache = x;
  return c10::str(hit, cache.is_cpu());
}

std::string optional_output(Tensor x) { // => 100
  auto [grad_input, grad_weight, grad_bias] = at::native_layer_norm_backward(
      x, x, {3}, x.sum(1, true), x.sum(1, true), {}, {}, {true, false, false});
  return c10::str(grad_input.is_cpu(), grad_weight.is_cpu(), grad_bias.is_floating_point());
}

std::string undefined_in_a_list(Tensor x) { // => 101
  std::string seen;
  for (const Tensor& t : {x, Tensor()}) seen += c10::str(t.is_cpu());
  std::vector<Tensor> all{x, {}};
  return seen + c10::str(std::count_if(all.begin(), all.end(), [](const Tensor& t) { return t.is_cpu(); }));
}

std::string erased_by_remove_if(Tensor x) { // => 1001
  std::vector<Tensor> all{Tensor(), x, x}, out;
  std::remove_if(all.begin(), all.end(), [](const Tensor& t) { return !t.defined(); });
  std::string seen = c10::str(all[0].defined(), all[2].defined());
  out.insert(out.end(), std::make_move_iterator(all.begin()), std::make_move_iterator(all.end()));
  return seen + c10::str(all[0].defined(), out[0].defined());
}

std::string grad_mode_is_restored(Tensor x) { // => 10
  try { at::NoGradGuard off; TORCH_CHECK(false, "no"); } catch (...) {}
  const bool restored = at::GradMode::is_enabled();
  at::GradMode::set_enabled(false);
  const bool off = at::GradMode::is_enabled();
  at::GradMode::set_enabled(true);
  return c10::str(restored, off);
}

std::string code_in_atens_namespace(Tensor x) { // => 5
  return c10::str(at::native::rows_of(x, {1, 2, 3}));
}

std::string scratch_for_each_thread(Tensor x) { // => 10
  std::vector<int64_t> sums(at::get_num_threads());
  at::parallel_for(0, 10, 0, [&](int64_t a, int64_t b) {
    at::parallel_for(a, b, 0, [&](int64_t c, int64_t d) { sums[at::get_thread_num()] += d - c; });
  });
  return c10::str(sums[0]);
}

} // namespace
