import re
from pathlib import Path

from migrator.cli import COMMANDS
from migrator.cli.config import KEYS
from tests import harness
from tests.engine.sources import op
from tests.examples import squeezed
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_generated_pages_are_current():
    stale = [page.name for page, text in reference.pages().items() if page.read_text() != text]
    assert not stale, "run `python -m tools.reference`"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []


def test_the_manual_names_every_command_option_and_config_key():
    manual = (ROOT / "docs/command-line.md").read_text()
    options = set(re.findall(r"--[a-z-]+", harness.migrate("op", "--help").stdout)) - {"--help"}
    names = [*(f"migrate {name}" for name in COMMANDS), *options, *(f"`{key}`" for key in KEYS)]
    assert [name for name in names if name not in manual] == []


def test_the_project_rule_in_the_manual_works(tmp_path):
    manual = (ROOT / "docs/writing-a-rule.md").read_text().partition("## A project rule")[2]
    pack = {
        "mine/__init__.py": "",
        "mine/lists/__init__.py": "",
        "mine/lists/warning_list.py": re.search(r"```python\n(.*?)```", manual, re.S)[1],
        "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
        "mine-1.dist-info/entry_points.txt": "[migrator.rules]\nmine = mine\n",
    }
    setup = """
        from setuptools import setup
        from torch.utils.cpp_extension import CppExtension

        setup(name="demo", packages=[], ext_modules=[CppExtension("demo", ["a.cpp"])])
    """
    files = {"setup.py": setup, "a.cpp": op("a", 'TORCH_WARN("slow");')}
    project = harness.make_project(tmp_path / "project", files)
    env = harness.with_python_path(harness.make_project(tmp_path / "pack", pack))
    assert harness.migrate("op", "a", "-C", project, env=env).returncode == 0
    assert (project / "warnings_list.py").read_text() == "WARNING_SOURCES = ['a.cpp']\n"
    assert 'py_modules=["warnings_list"]' in (project / "setup.py").read_text()


def test_the_readmes_diff_is_what_the_tool_writes(tmp_path):
    lines = re.search(r"```diff\n(.*?)```", PAGES[0].read_text(), re.S)[1].splitlines()
    before, after = ("\n".join(x[1:] for x in lines if x[0] in (sign, " ")) for sign in "-+")
    source = f"""
#include <ATen/ATen.h>
#include <c10/cuda/CUDAGuard.h>

template <typename T>
__global__ void scale(const T* in, T* out) {{ *out = *in; }}

void run(const at::Tensor& x, at::Tensor& out, dim3 grid, dim3 block) {{
{before}
}}
"""
    harness.port_cleanly(harness.make_project(tmp_path, {"scale.cu": source}))
    assert squeezed(after) in squeezed((tmp_path / "scale.cu").read_text())
