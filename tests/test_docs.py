import re
from pathlib import Path

from migrator.cli import COMMANDS
from migrator.cli.config import KEYS
from tests import harness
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
