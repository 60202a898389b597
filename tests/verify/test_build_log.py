"""A failed build is explained by its first error, not by the wrappers' last words."""

import pytest

from migrator.verify.build import log_tail


@pytest.mark.parametrize(
    "cause", ["a.cpp:3:1: error: no such type", "CMake Error: no such library"]
)
def test_the_cause_is_shown_however_much_follows(tmp_path, cause):
    log = tmp_path / "build.log"
    log.write_text("configuring\n" * 50 + f"{cause}\n" + "cleaning up\n" * 50)
    assert log_tail(log).splitlines()[1] == cause
