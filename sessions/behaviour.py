"""The slow forms of the checks that a port keeps behaviour."""

import nox

from sessions.builds import python

CHECKS = (
    ("PLANTED_FAULTS", "tests/engine/test_generated_programs.py"),
    ("IDIOMS_LEGACY", "tests/idioms"),
    ("HELPERS_BUILD_ONLY", "tests/helpers/test_device_helpers.py"),
)


@nox.session(python=False, default=False)
def behaviour(session):
    """Plant faults, check the idioms against unported builds, and compile the CUDA helpers."""
    for switch, tests in CHECKS:
        python(session, "-m", "pytest", tests, env={switch: "1"})
