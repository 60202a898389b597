"""Seeded C++ programs: backward formulas, and kernels whose results have computed sizes."""

import random

HEAD = """\
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/library.h>
"""
FUNCTION = """
struct Formula{index} : torch::autograd::Function<Formula{index}> {{
  static at::Tensor forward(
      torch::autograd::AutogradContext* ctx, at::Tensor x, int64_t n, double ratio) {{
    ctx->save_for_backward({{x}});
    ctx->saved_data["n"] = n;
    ctx->saved_data["ratio"] = ratio;
    return x * 2;
  }}
  static torch::autograd::variable_list backward(
      torch::autograd::AutogradContext* ctx, torch::autograd::variable_list grads) {{
    auto x = ctx->get_saved_variables()[0], g = grads[0].clone();
    int64_t n = ctx->saved_data["n"].toInt();
    double ratio = ctx->saved_data["ratio"].toDouble();
{statements}
    return {{g * n + ratio, at::Tensor(), at::Tensor()}};
  }}
}};
TORCH_LIBRARY_FRAGMENT(lifted, m) {{
  m.def("formula{index}", [](at::Tensor x, int64_t n, double ratio) {{
    return Formula{index}::apply(x, n, ratio);
  }});
}}
"""
KERNEL = """
static at::Tensor shaped{index}(const at::Tensor& x, int64_t n, double ratio) {{
  const int rows = std::abs({integer}) % 5;
  std::vector<int64_t> sizes = x.sizes().vec();
  if ({condition}) sizes.push_back(rows); else sizes[0] = (sizes[1] + rows) / 2;
  auto out = {factory};
  out.zero_();
  for (int64_t i = 0; i < x.numel(); ++i) n += x.data_ptr<double>()[i] > 0;
  return out{view};
}}
TORCH_LIBRARY_FRAGMENT(lifted, m) {{
  m.def("shaped{index}", torch::dispatch(c10::kCPU, &shaped{index}));
}}
"""
GRAMMAR = {
    "integer": [
        ["n", "3", "-2", "x.size(1)", "x.dim()"],
        ["({integer} + {integer})", "({integer} - {integer})", "({integer} * {integer})"],
        ["({integer} / -3)", "({integer} % 4)", "({integer} / x.size(0))", "int({real})"],
        ["std::max<int64_t>({integer}, 1)", "({condition} ? {integer} : {integer})"],
        ["int64_t(uint8_t({integer}))", "int64_t(size_t({integer}) % 7)", "({condition} + 1)"],
        ["int64_t(std::round({real}))", "int64_t(std::ceil({real}))"],
    ],
    "real": [
        ["ratio", "0.1f", "1.5", "double(n)"],
        ["({real} + {integer})", "({real} * {real})", "({real} / 3)", "float({real})"],
        ["(float({real}) * 0.3f)", "std::sqrt(std::abs({real}))", "(-{real} - 1)"],
    ],
    "condition": [
        ["(n > 0)", "(ratio < 1)", "x.is_floating_point()"],
        ["({integer} <= {integer})", "({real} > {integer})", "!{integer}", "bool({real})"],
        ["({condition} && {condition})", "({condition} || !{condition})"],
    ],
    "tensor": [
        ["g", "x"],
        ["({tensor} * {real})", "({tensor} + {tensor})", "({real} - {tensor})", "({real} / x)"],
        ["at::add({tensor}, {tensor}, {integer})", '{tensor}.div(x, "floor")', "{tensor}.tanh()"],
        [
            "at::where({tensor} > {real}, {tensor}, {tensor})",
            "{tensor}.clamp(std::nullopt, {real})",
        ],
        ["{tensor}.sum(1, true).expand_as(x).clone()", "at::threshold_backward({tensor}, x, 1.5)"],
        ["at::addcmul({tensor}, x, x, {real})", "{tensor}.softmax(-1)", "{tensor}.flip(0)"],
    ],
    "statement": [
        ["n = {integer} % 9;", "n /= 2;", "n += {real} / 4;", "ratio = std::tanh(ratio + {real});"],
        ["g = {tensor}.clone();", "g += {tensor}.clone();", "g.select(1, 0).mul_({real});"],
        ["if ({condition}) {{ {statement} }} else {{ {statement} }}"],
        ["for (int i = 0; i < x.size(0); i++) {{ {statement} if (n == i) continue; --n; }}"],
        ["switch (n % 3) {{ case 0: case -1: {statement} break; default: {{ {statement} }} }}"],
        ["for (int k = 5; k > 0; k -= 2) {{ if ({condition}) break; {statement} }}"],
        # These have no Python form, and become private ops.
        ["n += x.data_ptr<double>()[1] > {real};", "do {{ n = {integer} % 9; }} while (n++ > 99);"],
        ["{{ g = g.contiguous(); auto* p = g.data_ptr<double>(); n /= 2; p[2] += {real}; }}"],
    ],
    "factory": [
        ["at::empty(sizes, x.options())", "at::zeros(sizes, x.options().dtype(at::kInt))"],
        ["x.new_empty({{rows, x.size(1)}})", "at::empty_like(x.t())", "at::full(sizes, n)"],
    ],
    "view": [["", "", ".transpose(0, 1)", ".unsqueeze(0)"]],
}


class Generator:
    """Expands the grammar. Past its depth it takes only the first row, which ends soon."""

    def __init__(self, chooser, depth):
        self.chooser, self.depth = chooser, depth

    def __getitem__(self, kind):
        rows = GRAMMAR[kind] if self.depth > 0 else GRAMMAR[kind][:1]
        form = self.chooser.choice([form for row in rows for form in row])
        return form.format_map(Generator(self.chooser, self.depth - 1))


def source(seed, count):
    generator = Generator(random.Random(seed), depth=3)
    text = HEAD
    for index in range(count):
        statements = "\n".join(f"    {generator['statement']}" for _ in range(5))
        text += FUNCTION.format(index=index, statements=statements)
        parts = {kind: generator[kind] for kind in ("integer", "condition", "factory", "view")}
        text += KERNEL.format(index=index, **parts)
    return text
