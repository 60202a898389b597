// Tensors that are moved from or undefined, and a tensor's identity and storage.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/library.h>

#include <map>

namespace {

using at::Tensor;

std::string state(const Tensor& t) {
  return c10::str(t.defined(), ":", t.numel(), ":", t.is_cpu());
}

std::string moved_into_a_variable(Tensor x) { // => 1:6:1 0:0:0
  Tensor y;
  y = std::move(x);
  return state(y) + " " + state(x);
}

std::string moved_element(Tensor x) { // => 1
  std::vector<Tensor> queue{x, x};
  Tensor head = std::move(queue[0]);
  int count = 0;
  for (const auto& each : queue) count += each.defined();
  return c10::str(count);
}

std::string moved_within_its_vector(Tensor x) { // => 0:0:0 1:6:1
  std::vector<Tensor> items{x};
  items.push_back(std::move(items[0]));
  return state(items[0]) + " " + state(items[1]);
}

std::string cast_but_not_moved(Tensor x) { // => 1:6:1 1:6:1
  std::string first = state(std::move(x));
  return first + " " + state(x);
}

void keep_if(bool keep, std::vector<Tensor>& kept, Tensor&& t) {
  if (keep) kept.push_back(std::move(t));
}

std::string moved_by_the_callee_or_not(Tensor x) { // => 1:6:1 0:0:0
  std::vector<Tensor> kept;
  keep_if(false, kept, std::move(x));
  std::string first = state(x);
  keep_if(true, kept, std::move(x));
  return first + " " + state(x);
}

template <typename T>
void forward_into(std::vector<Tensor>& kept, T&& t) {
  kept.push_back(std::forward<T>(t));
}

std::string moved_by_forwarding(Tensor x) { // => 0:0:0
  std::vector<Tensor> kept;
  forward_into(kept, std::move(x));
  return state(x);
}

std::string fallback_that_is_not_taken(Tensor x) { // => 1:6:1
  std::optional<Tensor> given = x.clone();
  Tensor chosen = given.value_or(std::move(x));
  return state(x);
}

std::string moved_optional(Tensor x) { // => 1 0:0:0
  std::optional<Tensor> a = x;
  auto b = std::move(a);
  return c10::str(a.has_value(), " ", state(*a));
}

std::string moved_out_of_a_tuple(Tensor x) { // => 0:0:0 1:6:1
  auto both = std::make_tuple(x, x);
  Tensor first = std::get<0>(std::move(both));
  return state(std::get<0>(both)) + " " + state(std::get<1>(both));
}

struct Moments { Tensor mean; int steps = 3; };
struct Slot : Moments { Moments inner; Tensor pair[2]; };

std::string moved_struct(Tensor x) { // => 0:0:0 0:0:0 0:0:0 3 1:6:1
  Slot a;
  a.mean = a.inner.mean = a.pair[1] = x;
  Slot b = std::move(a);
  return c10::str(state(a.mean), " ", state(a.inner.mean), " ", state(a.pair[1]), " ", a.steps, " ", state(b.mean));
}

class Cache {
 public:
  explicit Cache(Tensor t) : held_(std::move(t)) {}
  bool is_empty() const { return !held_.defined(); }
  Tensor release() { return std::move(held_); }

 private:
  Tensor held_;
};

std::string moved_private_member(Tensor x) { // => 1 0 1
  Cache a(x);
  Cache b = std::move(a);
  std::string before = c10::str(a.is_empty(), " ", b.is_empty());
  b.release();
  return c10::str(before, " ", b.is_empty());
}

template <typename T>
T steal(T& value) {
  return std::move(value);
}

std::string moved_in_a_template(Tensor x) { // => 0:0:0 7
  int number = 7;
  steal(x);
  steal(number);
  return c10::str(state(x), " ", number);
}

std::string moved_in_a_loop(Tensor x) { // => 1 0
  std::vector<Tensor> out;
  for (int i = 0; i < 2; ++i) out.emplace_back(std::move(x));
  return c10::str(out[0].defined(), " ", out[1].defined());
}

std::string seen_through_a_pointer(Tensor x) { // => 0:0:0
  const Tensor* seen = &x;
  Tensor y = std::move(x);
  return state(*seen);
}

std::string seen_through_a_lambda(Tensor x) { // => 0:0:0
  auto look = [&] { return state(x); };
  auto owner = [kept = std::move(x)] { return kept.numel(); };
  return look();
}

std::string moved_range(Tensor x) { // => 0:0:0 1:6:1
  std::vector<Tensor> from{x}, to;
  std::move(from.begin(), from.end(), std::back_inserter(to));
  return state(from[0]) + " " + state(to[0]);
}

std::string moved_by_a_cast(Tensor x) { // => 0:0:0
  Tensor y = static_cast<Tensor&&>(x);
  return state(x);
}

std::string undefined_queries(Tensor x) { // => 0 0 0 0 0 0 1 0 UNKNOWN_SCALAR
  Tensor none;
  return c10::str(
      none.is_cuda(), " ", none.is_cpu(), " ", none.is_mps(), " ", none.is_meta(), " ",
      none.is_floating_point(), " ", none.is_sparse(), " ", none.dim(), " ", none.numel(), " ",
      none.scalar_type());
}

std::string undefined_from_an_optional(Tensor x) { // => 0 1
  std::optional<Tensor> bias;
  return c10::str(bias.value_or(Tensor()).scalar_type() == at::kHalf, " ", x.dtype() != bias.value_or(Tensor{}).dtype());
}

#define NOT_ON_GPU(t) TORCH_CHECK(!t.is_cuda(), #t " is on a GPU")
bool is_half(const Tensor& x, const Tensor& bias = {}) {
  NOT_ON_GPU(x);
  NOT_ON_GPU(bias);
  return bias.scalar_type() == at::kHalf;
}

std::string undefined_by_default(Tensor x) { // => 0
  return c10::str(is_half(x));
}

Tensor nothing_if(bool empty, const Tensor& x) {
  if (empty) return {};
  return x;
}

std::string undefined_result(Tensor x) { // => 0 1
  auto none = nothing_if(true, x);
  return c10::str(none.is_cpu(), " ", nothing_if(false, x).is_cpu());
}

std::string undefined_element(Tensor x) { // => 0 0 0
  std::vector<Tensor> slots(2);
  std::map<int, Tensor> cache;
  Moments moments;
  return c10::str(slots[1].is_cpu(), " ", cache[3].is_cpu(), " ", moments.mean.is_floating_point());
}

void clear(Tensor& t) { t = Tensor(); }

std::string undefined_by_reference(Tensor x) { // => 0 0
  Tensor a = x, b = x;
  clear(a);
  Tensor& alias = b;
  alias.reset();
  return c10::str(a.is_cpu(), " ", b.is_cpu());
}

std::string undefined_old_type(Tensor x) { // => 0 0 UndefinedType
  Tensor none;
  return c10::str(none.type().scalarType() == at::kFloat, " ", none.type() == x.type(), " ", none.toString());
}

std::string identity(Tensor x) { // => 1 1 0 0 1 0
  Tensor copy = x, scalar = x.sum();
  return c10::str(
      x.is_same(copy), " ", x.contiguous().is_same(x), " ", x.view({2, 3}).is_same(x), " ",
      x.detach().is_same(x), " ", scalar.is_same(scalar), " ", scalar.is_same(x.sum()));
}

std::string storage(Tensor x) { // => 24 1 1 1 0
  Tensor row = x[1], none = x.narrow(0, 1, 0);
  const auto& whole = row.storage();
  return c10::str(
      whole.nbytes(), " ", whole.data() == x.data_ptr(), " ",
      none.storage().data_ptr().get() == x.data_ptr(), " ", row.is_alias_of(x), " ",
      x.clone().storage().is_alias_of(whole));
}

std::string tracked(Tensor x) { // => 0
  return c10::str(x.requires_grad());
}

std::string written(Tensor x) { // => done
  torch::autograd::increment_version(x);
  return "done";
}

} // namespace
