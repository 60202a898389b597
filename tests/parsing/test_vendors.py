"""Code for a toolkit that is not installed is told apart, and the advice leaves it out."""

import re
import tomllib

from migrator.core.request import Request
from migrator.engine.pipeline import plan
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
        "exclude": ["csrc/npu", "csrc/old_cpu.cpp", "csrc/zpu.cpp"],
        "flags": ["-UWITH_NPU", "-UWITH_ZPU"],
    }
    assert "FORCE_NPU" in advice
    assert "FORCE_ZPU" in advice

    outcome = harness.port_cleanly(root, **{key: tuple(value) for key, value in config.items()})
    assert [message.level for message in of_rule(outcome, "branch")] == ["change"] * 2
    assert "at::kNPU" in written(outcome, "csrc/a.cpp")
