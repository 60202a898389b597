"""The published extensions that `nox -s ecosystem` ports, and how to exercise each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    examples: str = ""
    """A script in tests/ecosystem whose calls both builds replay."""
    tests: str = ""
    """pytest's arguments for the package's own tests, which must pass on both builds."""
    needs: tuple[str, ...] = ()
    """What its Python imports besides torch."""
    old_setup: tuple[str, str] = ("", "")
    """A replacement without which its setup.py does not build the legacy code on today's torch."""
    on_standin: str = ""
    """A script in tests/ecosystem that checks the ported Metal code on the MPS stand-in."""
    unbuilt: str = ""
    """Why it is ported but not built."""
    blocked_by: str = ""
    """Words that each of its blockers holds. Any other blocker fails the session."""


PACKAGES = (
    Package("torchlpc", "0.7.2", tests="tests", needs=("numba",)),
    Package("torchsort", "0.1.10", examples="soft_sorting.py"),
    Package(
        "spatial-correlation-sampler",
        "0.5.0",
        examples="correlation.py",
        old_setup=("-std=c++17", "-std=c++20"),
    ),
    Package("causal-conv1d", "1.7.0", unbuilt="its build needs many cores"),
    Package("mps-deform-conv", "0.2.2", on_standin="deform_conv.py"),
    Package("mps-correlation", "0.2.1", unbuilt="its build needs a Mac"),
    Package("torch-spline-conv", "1.2.2", examples="spline_conv.py"),
)
