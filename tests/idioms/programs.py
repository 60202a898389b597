"""Writes a random legacy program that prints all that it computes."""

import random
import re

EXPRESSION_COUNT, ROUTINE_COUNT, STATEMENTS_PER_ROUTINE = 40, 14, 8
COMMENTS = ("/* a, b) */", "// (note")
PRELUDE = r"""
#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cstdio>

#define SAME(e) e
#define GROUPED(e) (e)
#define DOUBLED(t) ((t) + (t))
#define DENSE(t) (t).contiguous()
#define ROWS(t) (t).size(0)
#define THREE 3
#define PARALLEL _Pragma("omp parallel for reduction(+ : total)")

template <typename T>
T through(const T& value) { return value; }

std::string describe(const at::Tensor& t) {
  if (!t.defined()) return "undefined";
  std::string text = c10::str(t.scalar_type(), t.sizes(), t.strides());
  const at::Tensor values = t.to(at::kDouble).contiguous();
  for (int64_t i = 0; i < values.numel(); ++i) text += c10::str(" ", values.data_ptr<double>()[i]);
  return text;
}

struct Pair { at::Tensor first, second; };
at::Tensor shared;
void grow() { shared = shared.defined() ? at::cat({shared, shared}).narrow(0, 0, 4) : at::ones(3); }
void consume(std::vector<at::Tensor>& all, at::Tensor&& t, bool keep) {
  if (keep) all.push_back(std::move(t));
}
void fail(int how) {
  TORCH_CHECK(how != 0, "a check");
  TORCH_CHECK_VALUE(how != 1, "a value");
  TORCH_CHECK_INDEX(how != 2, "an index");
  if (how == 3) throw std::runtime_error("own");
  if (how == 4) throw std::out_of_range("own");
  if (how == 5) at::ones(2).view({5});
}

// The project's own functions, with names that helpers and stable wrappers also have.
int move_out(const at::Tensor& t) { return t.defined(); }
int size_at(const at::Tensor& t, int64_t n) { return n + t.dim(); }
namespace own { int narrow(const at::Tensor& t, int n) { return n - t.dim(); } }
"""
ROUTINE = """
std::string routine{number}(at::Tensor a, at::Tensor y) {{
  at::Tensor b = y.clone(), c;
  at::Tensor& alias = b;
  Pair pair{{a, y}}, other;
  std::vector<at::Tensor> all{{a, b}};
  std::optional<at::Tensor> maybe = y;
  int64_t total = 0, a_numel = 1, b_numel = 2, guard = 3;
  std::string log;
  shared = at::Tensor();
{statements}
  for (const auto& t : {{a, b, c, pair.first, other.second, all[0], all.back(), *maybe, shared}}) {{
    log += " | " + describe(t);
  }}
  return c10::str(log, " ", total, " ", a_numel + b_numel + guard);
}}
"""
DRIVER = """
extern "C" void print_all() {{
  for (auto dtype : {{at::kFloat, at::kInt, at::kHalf}}) {{
    const at::Tensor x = (at::arange(9) * 5).remainder(9).sub(4).view({{3, 3}}).to(dtype);
    for (int which = 0; which < {expressions}; ++which) {{
      const std::string result = describe(evaluate(which, x, x.flip({{1}}).t()));
      std::printf("expression %d: %s\\n", which, result.c_str());
    }}
  }}
  for (auto routine : {{{routines}}}) {{
    std::printf("routine: %s\\n", routine(at::arange(3.0), at::ones(2)).c_str());
    std::fflush(stdout);
  }}
  std::printf("finished\\n");
}}
"""

# `T` is a 3 by 3 tensor that binds as tightly as a name, `N` a number, and `~` a gap.
TENSORS = (
    *("(T~+~T)", "(T - T * N)", "(N~*~T + T)", "(-T~- -T)", "(T / 2 - N)", "(N - T)"),
    *("T~.~t()", "T.abs(~)", "T.clamp(~-2,~N~)", "at::relu(~T~)", "at::mul(T,~T~+ T)"),
    *("T.flip({0})", "T.to(at::kDouble)", "T~[1].expand({THREE,~3})"),
    *("T.sum(0, true).repeat({3, 1})", "SAME(T)", "GROUPED(T~* N)", "DOUBLED(T - N)", "DENSE(T)"),
    *("through(T)", "(&x)->clone()", "(N > 2 ? T : T + 1)", "[&] { return T~* N; }()"),
    "at::where(T > N, T, -T)",
)
NUMBERS = ("2", "THREE", "0.5", "ROWS(T)", "(T.ndimension() - 4)", "(72 / T.element_size())")
GAPS = (" ", "", f" {COMMENTS[0]} ", f" {COMMENTS[1]}\n    ")

# `V` is a tensor variable, `P` any place that holds a tensor, `K` a way to fail, `X` a type of
# exception, and `S` another statement.
PLACES = ("a", "b", "c", "alias", "pair.first", "other.second", "all[0]", "(*maybe)", "shared")
MOVES = (
    *("P = std::move(P);", "all.push_back(std::move(P));", "other = std::move(pair);"),
    *("consume(all, std::move(V), K > 2);", "{ auto held = std::move(maybe); }"),
    *("std::swap(P, P);", "log += describe(std::move(P));"),
)
UNDEFINED = (
    *("P.reset();", "P = at::Tensor();", "P = at::ones(3);", "P = P;"),
    "log += c10::str(P.is_cpu(), P.scalar_type() == at::kFloat, P.numel(), P.is_floating_point());",
)
ALIASES = ("P.add_(1);", "P = P.narrow(0, 1, 1);", "P.mul_(2), log += c10::str(P.is_same(P));")
EXCEPTIONS = (
    'try { S fail(K); } catch (const X&) { log += "1"; }',
    'try { fail(K); } catch (const X&) { log += "2"; S } catch (std::exception&) { log += "3"; }',
    'try { total += P.size(total % 3); } catch (X&) { log += "4"; } catch (...) { S throw; }',
)
LOOPS = (
    "for (int i = 0; i < V.numel(); ++i) total += i + a_numel;",
    "for (int i = 0; i < 3; ++i) { total += shared.numel(); grow(); }",
    "{\n#pragma omp parallel for reduction(+ : total)\n"
    "for (int i = 0; i < V.numel(); ++i) total += i; }",
    "{ PARALLEL for (int i = 0; i < V.numel(); ++i) total += b_numel; }",
    "at::parallel_for(0, 6, 1, [&](int64_t first, int64_t) { if (first == 0) fail(K); });",
)
BRANCHES = (
    "if (P.defined()) { S } else { S }",
    "\n#if FLAVOUR == 2\nS\n#else\nS\n#endif\n",
    "switch (total % 2) { case 0: { S break; } default: S }",
)
CLASHES = (
    "total += move_out(P) + size_at(P, guard);",
    "{ using own::narrow; total += narrow(P, 2); }",
)
STATEMENTS = (MOVES, UNDEFINED, ALIASES, CLASHES, LOOPS, EXCEPTIONS, BRANCHES)
CAUGHT = ("std::runtime_error", "std::logic_error", "std::out_of_range", "std::invalid_argument")


def expression(form, depth, rng):
    def part(letter):
        if letter == "~":
            return rng.choice(GAPS)
        if letter == "T":
            inner = rng.choice(TENSORS)
            return expression(inner, depth - 1, rng) if depth > 0 else rng.choice("xy")
        return expression(rng.choice(NUMBERS), 0, rng)

    return re.sub(r"~|\b[TN]\b", lambda found: part(found[0]), form)


def statement(rng, is_nested=False):
    choices = {"V": PLACES[:4], "P": PLACES, "K": "0123456", "X": CAUGHT}
    form = rng.choice(rng.choice(STATEMENTS[:4] if is_nested else STATEMENTS))
    return re.sub(
        r"\b[VPKXS]\b",
        lambda found: statement(rng, True) if found[0] == "S" else rng.choice(choices[found[0]]),
        form,
    )


def routine(number, rng):
    guarded = '  try {{ {} }} catch (const std::exception&) {{ log += "!"; }}\n'
    statements = "".join(guarded.format(statement(rng)) for _ in range(STATEMENTS_PER_ROUTINE))
    return ROUTINE.format(number=number, statements=statements)


def program(seed):
    rng = random.Random(seed)
    cases = (f"    case {n}: return {expression('T', 3, rng)};\n" for n in range(EXPRESSION_COUNT))
    head = "at::Tensor evaluate(int which, const at::Tensor& x, const at::Tensor& y)"
    evaluate = f"\n{head} {{\n  switch (which) {{\n{''.join(cases)}  }}\n  return x;\n}}\n"
    routines = "".join(routine(number, rng) for number in range(ROUTINE_COUNT))
    names = ", ".join(f"routine{number}" for number in range(ROUTINE_COUNT))
    return (
        PRELUDE + evaluate + routines + DRIVER.format(expressions=EXPRESSION_COUNT, routines=names)
    )
