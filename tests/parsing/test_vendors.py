"""Code for a toolkit that is not installed is told apart, and the advice leaves it out."""

import re
import tomllib

from migrator.core.request import Request
from migrator.engine.pipeline import plan
from migrator.engine.reading.absent_toolkits import early_advice
from migrator.model.project import Project
from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import HEAD, of_rule, setup_py, written

SCRIPT = """
import glob
if os.getenv("FORCE_NPU"):
    sources += glob.glob(os.path.join("csrc", "npu", "*.cpp"))
    macros += [("WITH_NPU", None)]
elif os.getenv("FORCE_ZPU"):
    from torch_zpu.utils import ZpuExtension
    sources += ["csrc/zpu.cpp"]
    macros += [("WITH_ZPU", None)]
else:
    sources += ["csrc/cpu.cpp"]
if Version(torch.__version__) < Version("2.1.0"):
    sources += ["csrc/old_cpu.cpp"]
"""
HELPER = HEAD + "at::Tensor helper(const at::Tensor& x) { return x; }\n"
BODY = """
#ifdef WITH_NPU
  if (x.device().type() == at::kNPU) return x;
#elif defined(WITH_ZPU)
  zpu_run(x);
#endif
  helper(x);
"""


def test_the_printed_config_ports_the_rest(tmp_path):
    main = op("a", BODY).replace("static", "at::Tensor helper(const at::Tensor& x);\nstatic")
    files = {
        "setup.py": setup_py(["csrc/a.cpp"], SCRIPT),
        "csrc/a.cpp": main,
        "csrc/cpu.cpp": HELPER,
        "csrc/npu/helper.cpp": "#include <torch_npu/npu.h>\n" + HELPER,
        "csrc/npu/plain.cpp": HEAD + "void plain(at::Tensor x) { helper(x); }\n",
        "csrc/zpu.cpp": HELPER,
        "csrc/old_cpu.cpp": HELPER,
    }
    root, said = harness.make_project(tmp_path, files), []
    blockers = plan(Request(root, jobs=1), said.append).blockers
    assert not any("pu/" in line or "zpu" in line for line in said), "none of them is parsed"
    (advice,) = {blocker.advice.partition("pyproject.toml:")[2] for blocker in blockers}
    config = tomllib.loads(re.search(r"\[tool.migrate\].*\]\n", advice, re.S)[0])["tool"]["migrate"]
    assert config == {
        "exclude": ["csrc/npu", "csrc/zpu.cpp"],
        "flags": ["-UWITH_NPU", "-UWITH_ZPU"],
    }
    assert early_advice(Project(Request(root))).endswith(advice)
    assert "FORCE_NPU" in advice
    assert "FORCE_ZPU" in advice

    outcome = harness.port_cleanly(root, **{key: tuple(value) for key, value in config.items()})
    assert [message.level for message in of_rule(outcome, "branch")] == ["change"] * 2
    assert [message.path for message in of_rule(outcome, "left-behind")] == ["csrc/old_cpu.cpp"]
    assert "csrc/old_cpu.cpp" not in [change.path for change in outcome.changes]
    assert "at::kNPU" in written(outcome, "csrc/a.cpp")


def test_a_macro_that_brings_a_missing_header_is_told_before_any_parse(tmp_path):
    script = "".join(
        f'if os.getenv("{name}"):\n    macros += [("WITH_{name}", None)]\n'
        for name in ("ZPU", "HIP", "FAST")
    )
    includes = "".join(
        f"#ifdef WITH_{name}\n#include <{header}>\n#endif\n"
        for name, header in (("ZPU", "zpu/zpu.h"), ("HIP", "hip/absent.h"), ("FAST", "vector"))
    )
    files = {"setup.py": setup_py(["a.cpp"], script), "a.cpp": includes + HELPER}
    root = harness.make_project(tmp_path, files)
    assert '\nflags = ["-UWITH_ZPU"]\n' in early_advice(Project(Request(root)))
    assert early_advice(Project(Request(root, flags=("-UWITH_ZPU",)))) == ""


def test_a_source_that_only_an_old_torch_drops_is_ported(tmp_path):
    script = 'if torch.__version__ < "2.1":\n    sources.remove("new.cpp")\n'
    files = {"setup.py": setup_py(["a.cpp", "new.cpp"], script), "a.cpp": HELPER, "new.cpp": HELPER}
    assert Project(Request(harness.make_project(tmp_path, files))).sources == ["a.cpp", "new.cpp"]


def test_a_build_that_always_lists_a_left_out_source_is_named(tmp_path):
    files = {
        "setup.py": setup_py(["a.cpp", "zpu.cpp"]),
        "a.cpp": HELPER,
        "zpu.cpp": "#include <zpu/zpu.h>\n" + HEAD,
    }
    advice = early_advice(Project(Request(harness.make_project(tmp_path, files))))
    assert advice.startswith("Headers not found: zpu/zpu.h. Install them")
    assert advice.endswith("would break: any that lists zpu.cpp.")


def test_a_header_of_an_older_torch_needs_no_config(tmp_path):
    script = 'if os.path.exists(old_header):\n    macros += [("OLD_PATH", None)]\n'
    includes = "#ifdef OLD_PATH\n#include <ATen/Gone.h>\n#else\n#include <ATen/ATen.h>\n#endif\n"
    files = {"setup.py": setup_py(["a.cpp"], script), "a.cpp": includes + HELPER}
    root = harness.make_project(tmp_path, files)
    assert early_advice(Project(Request(root))) == ""
    assert "ATen/" not in written(harness.port_cleanly(root), "a.cpp")
