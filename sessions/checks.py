"""The tool's own checks."""

import nox

from sessions.builds import python


@nox.session(python=False)
def lint(session):
    """Check style, formatting, types and which package may import which."""
    python(session, "-m", "ruff", "check")
    python(session, "-m", "ruff", "format", "--check")
    python(session, "-m", "mypy")
    session.run("lint-imports", "--no-cache", external=True)


@nox.session(python=False)
def tests(session):
    """Run the tool's tests. Arguments after -- go to pytest."""
    python(session, "-m", "pytest", "-n", "2", *session.posargs)
