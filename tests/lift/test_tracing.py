"""Which former pybind11 functions the compiler may enter, and why it must break at the others."""

import re

from tests import harness

RAW = "x.data_ptr<float>()[0] = 1;"
# The body of each function, and words of the note on its graph break, if it has one.
FUNCTIONS = {
    "Tensor scaled": ("return x.repeat_interleave(2, 0)[0] * 2;", ""),
    "void doubled": ("x.mul_(2);", ""),
    "void poked": (RAW, ""),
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
    source = f"{head}{code}PYBIND11_MODULE(demo, m) {{\n{bindings}}}\n"

    outcome = harness.port(harness.make_project(tmp_path, {"demo.cpp": source}))

    texts = (re.search(r"breaks its graph at (\w+), (.*)", x.text) for x in outcome.messages)
    breaks = dict(found.groups() for found in texts if found)
    expected = {names[head]: why for head, (_, why) in FUNCTIONS.items() if why}
    assert breaks.keys() == expected.keys()
    for name, why in expected.items():
        assert why in breaks[name]
    # Only a raw kernel has a fake. One for `doubled` would hide its gradient from the compiler.
    assert re.findall(r"def _(\w+)_fake\(x", (tmp_path / "demo.cpp").read_text()) == ["poked"]
