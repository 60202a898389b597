"""Which former pybind11 functions the compiler may enter, and why it must break at the others."""

import re

from tests import harness

RAW = "x.data_ptr<float>()[0] = 1;"
LAUNCH = 'AT_DISPATCH_ALL_TYPES(x.scalar_type(), "", [&] { launch(x.accessor<scalar_t, 1>()); });'
# The body of each function, and words of the note on its graph break, if it has one.
FUNCTIONS = {
    "Tensor scaled": ("return x.repeat_interleave(2, 0)[0] * 2;", ""),
    "void doubled": ("x.mul_(2);", ""),
    "void poked": (f"for (auto n : std::vector{{1}}) {RAW}", ""),
    "void handed_on": (LAUNCH, ""),
    "void buffered": (f"std::pair<int, int> pairs[x.dim()]; {RAW}", ""),
    "void both": (f"x.mul_(2); {RAW}", "gradients flow"),
    "Tensor masked": ("return x.masked_select(x > 0);", "`masked_select` gives depends on data"),
    "Tensor indexed": ("return x.index({x > 0});", "`index` gives depends on data"),
    "Tensor located": ("return at::where(x > 0)[0];", "`where` gives depends on data"),
    "Tensor picked": ("return x[x.argmax()];", "depends on data"),
    "Tensor counted": ("return at::empty({*x.data_ptr<int64_t>()});", "through a pointer"),
}


def test_a_size_from_data_or_a_hidden_gradient_keeps_the_graph_break(tmp_path):
    names = {head: head.split()[1] for head in FUNCTIONS}
    code = "".join(f"{head}(Tensor x) {{ {body} }}\n" for head, (body, _) in FUNCTIONS.items())
    bindings = "".join(f'  m.def("{name}", &{name});\n' for name in names.values())
    head = "#include <torch/extension.h>\nusing at::Tensor;\n"
    head += "template <typename T> void launch(at::TensorAccessor<T, 1> x) { x[0] = 1; }\n"
    source = f"{head}{code}PYBIND11_MODULE(demo, m) {{\n{bindings}}}\n"

    outcome = harness.port(harness.make_project(tmp_path, {"demo.cpp": source}))

    assert not outcome.blockers
    lines = source.split("\n")
    notes = (x for x in outcome.messages if "breaks its graph" in x.text)
    breaks = {re.search(r"(\w+)(\(Tensor x|\);)", lines[x.line - 1])[1]: x.text for x in notes}
    expected = {names[head]: why for head, (_, why) in FUNCTIONS.items() if why}
    assert breaks.keys() == expected.keys()
    for name, why in expected.items():
        assert why in breaks[name]
    # Only a raw kernel has a fake. One for `doubled` would hide its gradient from the compiler.
    faked = re.findall(r"def _(\w+)_fake\(x", (tmp_path / "demo.cpp").read_text())
    assert faked == ["poked", "handed_on", "buffered"]


BRANCHES = """
    #include <torch/extension.h>
    using at::Tensor;
    Tensor on_cpu(Tensor x, int n) { x.data_ptr(); return at::empty({n}, x.options()); }
    Tensor on_gpu(Tensor x, int n) { x.data_ptr(); return at::empty({n, 1}, x.options()); }
    #ifdef WITH_GPU
    Tensor chosen(Tensor x, int n) { if (x.is_cuda()) return on_gpu(x, n); return on_cpu(x, n); }
    Tensor longer(Tensor x, int n) { return on_cpu(x, n + 1); }
    PYBIND11_MODULE(demo, m) {
      m.def("by_device", &chosen);
      m.def("by_build", &on_gpu);
      m.def("changed", &longer);
    }
    #else
    PYBIND11_MODULE(demo, m) {
      m.def("by_device", &on_cpu);
      m.def("by_build", &on_cpu);
      m.def("changed", &on_cpu);
    }
    #endif
"""


def test_a_name_that_two_builds_bind_gets_a_fake_only_if_it_fits_both(tmp_path):
    outcome = harness.port(harness.make_project(tmp_path, {"demo.cpp": BRANCHES}))

    ported = (tmp_path / "demo.cpp").read_text()
    assert re.findall(r"def _(\w+)_fake\w*\(x", ported) == ["by_device"]
    assert "if x.is_cuda:" in ported
    assert ported.count('m.impl("by_device", "CompositeExplicitAutograd"') == 2
    assert sum("no one fake describes" in x.text for x in outcome.messages) == 2
