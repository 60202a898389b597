"""An outcome with one of everything, and text that would be markup if it were not escaped."""

from pathlib import Path

from migrator.core.outcome import FileChange, Floor, Level, Message, OpStatus, Outcome, State
from migrator.core.release import Release
from migrator.core.verification import Difference, LibraryAudit, OpResult, Verdict, Verification

MARKUP = "</td><script>x()</script> | **b** [a](b) @team #12 {0} 5%\x1b[2J\n::error::y ``"


def message(rule, level, path, line, text, advice=""):
    return Message(rule, level, path, line, 3, line, text, advice)


RNG = message("rng", Level.MANUAL, "noise.cpp", 7, "reads the RNG state", "pass a seed from Python")
ITERATOR = message("iterator", Level.MANUAL, "fold.cpp", 2, "uses TensorIterator", "write the loop")
BEFORE = (
    "#include <ATen/ATen.h>\n" + "//\n" * 10 + "at::Tensor blur();\n" + "///\n" * 10 + "f(x);\n"
)
AFTER = (
    BEFORE.replace("ATen/ATen.h", "torch/csrc/stable/tensor.h")
    .replace("at::", "torch::stable::")
    .replace("f(x)", "g(x)")
)

OUTCOME = Outcome(
    root=Path("/project"),
    changes=(
        FileChange("blur.cpp", BEFORE.encode(), AFTER.encode()),
        FileChange("helpers.h", None, b"#pragma once\n"),
    ),
    messages=(
        message("types", Level.FIX, "blur.cpp", 12, "at::Tensor"),
        message("calls", Level.FIX, "blur.cpp", 23, "f"),
        message("checks", Level.CHANGE, "blur.cpp", 5, "raises RuntimeError"),
        message("checks", Level.CHANGE, "blur.cpp", 6, "raises RuntimeError"),
        ITERATOR,
        RNG,
    ),
    ops=(
        OpStatus("fx::blur", "cuda", State.AUTOMATIC, ("blur.cpp",)),
        OpStatus("fx::blur", "cpu", State.PORTED, ("blur_cpu.cpp",)),
        OpStatus("fx::fold", "cpu", State.BLOCKED, ("fold.cpp",), (ITERATOR,)),
        OpStatus("fx::grain", "cpu", State.BLOCKED, ("noise.cpp",), (RNG,), ("fx::noise",)),
        OpStatus("fx::noise", "cpu", State.BLOCKED, ("noise.cpp",), (RNG,), ("fx::grain",)),
    ),
    floors=(
        Floor("cpu", Release(2, 11), "the default"),
        Floor("cuda", Release(2, 11), "the default"),
    ),
)

_ODD = message("rng", Level.MANUAL, "a b,é:<i>|.cpp", 1, MARKUP, MARKUP)
WITH_MARKUP = Outcome(
    root=Path("/project"),
    changes=(FileChange(_ODD.path, b"caf\xe9\r\n", MARKUP.encode()),),
    messages=(_ODD, Message("parse", Level.ERROR, "", 0, 0, 0, "no place")),
    ops=(OpStatus(MARKUP, "cpu", State.BLOCKED, (_ODD.path,), (_ODD,)),),
    floors=(Floor("cpu", Release(2, 11), MARKUP),),
)

VERIFICATION = Verification(
    before="main",
    after="the working tree",
    torch="2.14.1",
    libraries=(
        LibraryAudit("before", "fx/_C.so", "legacy", 41, None),
        LibraryAudit("after", "fx/_C.so", "stable", 0, "2.10.0"),
    ),
    ops=(
        OpResult("fx::blur", "cpu", Verdict.SAME, 30, before_us=4.0, after_us=4.25),
        OpResult("fx::blur", "cuda", Verdict.NOT_EXERCISED),
        OpResult("fx::fold", "cpu", Verdict.DIFFERENT, 9, (Difference("error", MARKUP, "none"),)),
    ),
)
