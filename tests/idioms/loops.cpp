// Loops whose queries must stay where they are, and loops of a build without OpenMP.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <functional>

namespace {

using at::Tensor;

struct Arena {
  Tensor buffer;
  void grow() { buffer = at::cat({buffer, buffer}); }
};

std::string method_replaces_the_tensor(Tensor x) { // => 2
  Arena arena{x};
  Tensor& buffer = arena.buffer;
  int count = 0;
  for (int i = 0; i < 5; ++i) {
    if (buffer.numel() < 20) arena.grow(), ++count;
  }
  return c10::str(count);
}

Tensor workspace;
void grow_workspace() { workspace = at::cat({workspace, workspace}); }
int indirectly(int step) { grow_workspace(); return step; }

std::string function_replaces_a_global(Tensor x) { // => 24
  workspace = x;
  for (int i = 0; i < 10 && workspace.numel() < 20; i += indirectly(1)) {}
  return c10::str(workspace.numel());
}

struct GrowsAtExit { ~GrowsAtExit() { grow_workspace(); } };

std::string destructor_replaces_a_global(Tensor x) { // => 18
  workspace = x;
  int64_t sum = 0;
  for (int i = 0; i < 2; ++i) {
    GrowsAtExit grows;
    sum += workspace.numel();
  }
  return c10::str(sum);
}

struct Step {};
void operator+=(int64_t& sum, Step) { grow_workspace(); }

template <typename T>
int64_t total(T step) {
  int64_t sum = 0;
  for (int i = 0; i < 2; ++i) {
    sum += workspace.numel();
    sum += step;
  }
  return sum;
}

std::string one_instantiation_is_unsafe(Tensor x) { // => 12 18
  workspace = x;
  int64_t plain = total(0);
  return c10::str(plain, " ", total(Step{}));
}

std::string callback_replaces_a_global(Tensor x) { // => 18
  workspace = x;
  void (*callback)() = grow_workspace;
  int64_t sum = 0;
  for (int i = 0; i < 2; ++i) sum += workspace.numel(), callback();
  return c10::str(sum);
}

std::string loop_that_never_runs(Tensor x) { // => 0
  Tensor sparse = x.narrow(0, 0, 0).to_sparse_csr();
  int64_t sum = 0;
  for (int64_t i = 0; i < sparse.size(0); ++i) sum += sparse.stride(0);
  for (int i = 0; i < 0; ++i) sum += x.size(7);
  return c10::str(sum);
}

std::string loop_among_cases(Tensor x) { // => 6
  int sum = 0;
  switch (x.dim()) {
    case 2: {
      sum = 0;
      for (int i = 0; i < x.numel(); ++i) ++sum;
      break;
      case 3: sum = -1;
    }
  }
  return c10::str(sum);
}

std::string hoisted_names_are_free(Tensor x) { // => 115
  int64_t x_numel = 100;
  for (int i = 0; i < x.numel(); ++i) ++x_numel;
  for (int i = 0; i < x.numel( ); ++i) ++x_numel;
  for (int i = 0; i < x.size(1); ++i) ++x_numel;
  return c10::str(x_numel);
}

std::string one_chunk_without_openmp(Tensor x) { // => 1 0
  int chunks = 0, empty = 0;
  at::parallel_for(0, 1000, 1, [&](int64_t, int64_t) { ++chunks; });
  at::parallel_for(3, 3, 1, [&](int64_t, int64_t) { ++empty; });
  return c10::str(chunks, " ", empty);
}

std::string nothing_is_folded_without_openmp(Tensor x) { // => 1001
  return c10::str(at::parallel_reduce(
      0, 1000, 1, int64_t(1), [](int64_t a, int64_t b, int64_t first) { return first + b - a; },
      std::plus<int64_t>()));
}

} // namespace
