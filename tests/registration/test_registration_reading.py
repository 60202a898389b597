"""What the text of a file says that it registers."""

from migrator.model.registrations import read_registrations

LIBRARY = """
TORCH_LIBRARY(lib, m) {
  m.def(TORCH_SELECTIVE_SCHEMA("lib::a(Tensor x, "
                               "int n=1) -> Tensor"));
  m.def("b", &b);
  m.def("c(" ARGUMENTS ") -> ()");
  m.impl("a", torch::kCUDA, &a);
  m.impl("a", torch::dispatch(c10::DispatchKey::AutocastCUDA, TORCH_FN(cast)));
  m.impl("b", [](at::Tensor x) { return x.to(at::kCPU); });
  m.class_<Queue>("Queue").def("push", &Queue::push);
}
TORCH_LIBRARY_IMPL(lib, Meta, m) { m.impl("a", &shape); }
"""

MODULE = """
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  py::class_<A, std::shared_ptr<A>>(m, "A").def(py::init<>()).def("chained", &A::f);
  py::class_<B> b(m, "B");
  b.def("declared", [](B& self) { return 1; });
  auto c = pybind11::class_<C<int>>(m, "C");
  c.def("assigned", &C<int>::f).def("again", &C<int>::g);
  py::enum_<E>(m, "E").value("X", E::X).def("label", &label);
  m.def("copy", &copy);
}
"""


def test_keys_and_schemas():
    found = read_registrations("f.cpp", LIBRARY)
    assert [(r.name, r.kind, r.backend, r.key, r.schema) for r in found] == [
        ("a", "def", "any", "", "lib::a(Tensor x, int n=1) -> Tensor"),
        ("b", "def", "any", "", ""),
        ("c", "def", "any", "", ""),
        ("a", "impl", "cuda", "CUDA", ""),
        ("a", "impl", "any", "AutocastCUDA", ""),
        ("b", "impl", "any", "", ""),
        ("Queue", "class", "any", "", ""),
        ("a", "impl", "any", "Meta", ""),
    ]


def test_a_class_counts_once_and_its_methods_not_at_all():
    found = [(r.name, r.kind) for r in read_registrations("f.cpp", MODULE, "ext")]
    assert found == [("A", "class"), ("B", "class"), ("C", "class"), ("copy", "pybind")]
