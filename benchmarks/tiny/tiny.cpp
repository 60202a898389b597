// Legacy functions that do next to no work, so that their time is the cost of the calls.
#include <torch/extension.h>

namespace {

// No work at all: what its port adds is the least that any stable op pays.
torch::Tensor first_of(const torch::Tensor& a, const torch::Tensor& /*b*/) {
  return a;
}

// A raw kernel.
torch::Tensor soft_threshold(torch::Tensor x, double level) {
  TORCH_CHECK(x.is_cpu(), "x must be on the CPU");
  x = x.contiguous();
  auto y = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "soft_threshold", [&] {
    const scalar_t* in = x.data_ptr<scalar_t>();
    scalar_t* out = y.data_ptr<scalar_t>();
    for (int64_t i = 0; i < x.numel(); ++i) {
      out[i] = in[i] > level ? in[i] - level : in[i] < -level ? in[i] + level : 0;
    }
  });
  return y;
}

// A raw kernel with two inputs, and an output of another shape.
torch::Tensor row_dots(const torch::Tensor& a, const torch::Tensor& b) {
  TORCH_CHECK(a.dim() == 2 && a.sizes() == b.sizes(), "expected two matrices of one shape");
  TORCH_CHECK(a.is_cpu() && b.is_cpu(), "expected CPU tensors");
  const auto left = a.contiguous();
  const auto right = b.contiguous();
  const int64_t rows = a.size(0), columns = a.size(1);
  auto dots = torch::zeros({rows}, a.options());
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "row_dots", [&] {
    const scalar_t* p = left.data_ptr<scalar_t>();
    const scalar_t* q = right.data_ptr<scalar_t>();
    scalar_t* out = dots.data_ptr<scalar_t>();
    for (int64_t i = 0; i < rows * columns; ++i) {
      out[i / columns] += p[i] * q[i];
    }
  });
  return dots;
}

// ATen calls alone.
torch::Tensor gated(const torch::Tensor& x, const torch::Tensor& gate) {
  return x * gate.sigmoid();
}

// A result whose size depends on data, so that torch.compile breaks its graph here.
std::vector<int64_t> positive_places(const torch::Tensor& x) {
  const auto values = x.contiguous();
  const float* data = values.data_ptr<float>();
  std::vector<int64_t> places;
  for (int64_t i = 0; i < values.numel(); ++i) {
    if (data[i] > 0) {
      places.push_back(i);
    }
  }
  return places;
}

// The rest are host loops of tiny ATen calls.

double read_elements(const torch::Tensor& x) {
  double total = 0;
  for (int64_t i = 0; i < x.size(0); ++i) {
    for (int64_t j = 0; j < x.size(1); ++j) {
      total += x[i][j].item<float>();
    }
  }
  return total;
}

int64_t read_labels(const torch::Tensor& labels) {
  int64_t total = 0;
  for (int64_t i = 0; i < labels.size(0); ++i) {
    total += labels[i].item<int64_t>();
  }
  return total;
}

torch::Tensor write_elements(const torch::Tensor& x) {
  auto out = torch::empty(x.sizes(), x.options());
  for (int64_t i = 0; i < x.size(0); ++i) {
    for (int64_t j = 0; j < x.size(1); ++j) {
      out[i][j] = 0.5 * i + j;
    }
  }
  return out;
}

// One view a step and nothing else: the least that a call through the dispatcher pays.
void take_rows(const torch::Tensor& x) {
  for (int64_t i = 0; i < x.size(0); ++i) {
    const auto row = x[i];
  }
}

torch::Tensor running_mean(const torch::Tensor& x) {
  auto out = torch::empty_like(x);
  auto mean = torch::zeros_like(x[0]);
  for (int64_t i = 0; i < x.size(0); ++i) {
    mean = mean * 0.9 + x.select(0, i) / 10;
    out[i] = mean;
  }
  return out;
}

torch::Tensor sum_large_elements(const torch::Tensor& x) {
  auto total = torch::zeros({}, x.options());
  for (int64_t i = 0; i < x.size(0); ++i) {
    if ((x[i][0] > -1).item<bool>()) {
      total += x[i][1] * 2;
    }
  }
  return total;
}

torch::Tensor count_labels(const torch::Tensor& labels) {
  auto counts = torch::zeros({8}, labels.options());
  for (int64_t i = 0; i < labels.size(0); ++i) {
    counts[labels[i].item<int64_t>()] += 1;
  }
  return counts;
}

torch::Tensor spread_out(const torch::Tensor& points) {
  auto chosen = torch::zeros({16}, points.options().dtype(torch::kLong));
  auto gaps = (points - points[0]).norm(2, 1);
  for (int64_t i = 1; i < chosen.size(0); ++i) {
    const int64_t farthest = gaps.argmax().item<int64_t>();
    chosen[i] = farthest;
    gaps = torch::min(gaps, (points - points[farthest]).norm(2, 1));
  }
  return chosen;
}

} // namespace

TORCH_LIBRARY(tiny_ops, m) {
  m.def("first_of(Tensor(a) a, Tensor b) -> Tensor(a)");
  m.def("soft_threshold(Tensor x, float level) -> Tensor");
  m.def("row_dots(Tensor a, Tensor b) -> Tensor");
}

TORCH_LIBRARY_IMPL(tiny_ops, CPU, m) {
  m.impl("first_of", &first_of);
  m.impl("soft_threshold", &soft_threshold);
  m.impl("row_dots", &row_dots);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("soft_threshold", &soft_threshold);
  m.def("row_dots", &row_dots);
  m.def("gated", &gated);
  m.def("positive_places", &positive_places);
  m.def("read_elements", &read_elements);
  m.def("read_labels", &read_labels);
  m.def("write_elements", &write_elements);
  m.def("take_rows", &take_rows);
  m.def("running_mean", &running_mean);
  m.def("sum_large_elements", &sum_large_elements);
  m.def("count_labels", &count_labels);
  m.def("spread_out", &spread_out);
}
