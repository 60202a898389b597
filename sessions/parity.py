"""Ported ATen calls against eager torch."""

import nox

from sessions.builds import python


@nox.session(python=False)
def parity(session):
    """Port ATen calls and compare them with torch: a seeded slice, or with `-- --all` every op."""
    python(session, "-m", "tests.parity", *session.posargs)
