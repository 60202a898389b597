// Built with OpenMP, and run with four threads.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/library.h>

#include <atomic>

#define PARALLEL _Pragma("omp parallel for")
#define PARALLEL_2D _Pragma("omp parallel for collapse(2)")

namespace {

using at::parallel_for;
using at::Tensor;

std::string pragmas_stay_on_their_loops(Tensor x) { // => 64
  Tensor y = at::ones_like(x);
  float* p = y.data_ptr<float>();
  {
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (int64_t i = 0; i < x.numel(); ++i) p[i] *= 2;
  }
  {
#pragma omp parallel for \
    schedule(static)
    // A comment in between.
    for (int64_t i = 0; i < x.numel(); ++i) p[i] *= 2;
  }
  {
    PARALLEL
    for (int64_t i = 0; i < x.numel(); ++i) p[i] *= 2;
  }
  {
#pragma omp parallel for collapse(2)
    for (int64_t i = 0; i < 2; ++i) {
      for (int64_t j = 0; j < x.size(1); ++j) p[i * 3 + j] *= 2;
    }
  }
  {
    PARALLEL_2D
    for (int64_t i = 0; i < 2; ++i) {
      for (int64_t j = 0; j < x.size(1); ++j) p[i * 3 + j] *= 2;
    }
  }
  {
#pragma GCC unroll 2
    for (int64_t i = 0; i < x.numel(); ++i) p[i] *= 2;
  }
  return c10::str(p[5]);
}

std::string a_chunk_for_each_thread(Tensor x) { // => 4 6
  std::atomic<int> chunks{0}, threads{0};
  parallel_for(0, 1000, 1, [&](int64_t, int64_t) { ++chunks, threads += at::get_thread_num(); });
  return c10::str(chunks.load(), " ", threads.load());
}

std::string each_threads_result_is_folded(Tensor x) { // => 1005 1001
  auto count = [](int64_t a, int64_t b, int64_t first) { return first + b - a; };
  return c10::str(
      at::parallel_reduce(0, 1000, 1, int64_t(1), count, std::plus<int64_t>()), " ",
      at::parallel_reduce(0, 1000, 1000, int64_t(1), count, std::plus<int64_t>()));
}

std::string an_error_leaves_the_loop_whole(Tensor x) { // => IndexError: no row 0
  parallel_for(0, 1000, 1, [&](int64_t first, int64_t) { TORCH_CHECK_INDEX(first > 0, "no row ", first); });
  return "";
}

struct Stop { int at; };

std::string an_own_exception_leaves_the_loop(Tensor x) { // => 250
  try {
    parallel_for(0, 1000, 1, [&](int64_t first, int64_t) { if (first == 250) throw Stop{250}; });
  } catch (const Stop& stop) {
    return c10::str(stop.at);
  }
  return "";
}

} // namespace
