"""Small legacy sources that the engine's tests put together."""

BLOCKER = "x.use_count();"


def op(name, body="", headers=(), key="CPU"):
    includes = "".join(f'#include "{header}"\n' for header in headers)
    return f"""#include <ATen/ATen.h>
#include <torch/library.h>
{includes}
static at::Tensor {name}_kernel(const at::Tensor& x) {{
  {body}
  return x.contiguous();
}}

TORCH_LIBRARY_FRAGMENT(lib, m) {{
  m.def("{name}(Tensor x) -> Tensor");
}}

TORCH_LIBRARY_IMPL(lib, {key}, m) {{
  m.impl("{name}", &{name}_kernel);
}}
"""


def states(outcome):
    return {status.op.partition("::")[2]: str(status.state) for status in outcome.ops}


def changed(outcome):
    return {change.path for change in outcome.changes} - {"stable_compat.h"}
