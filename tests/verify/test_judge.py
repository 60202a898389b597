"""Verdicts that rest on more than one case: on the times, and on the ATen ops that ran."""

from types import SimpleNamespace

import pytest
import torch

from migrator.core.verification import Verdict
from migrator.verify.arguments import Arguments
from migrator.verify.job import Inventory
from migrator.verify.judge import Judge
from migrator.verify.observation import Observation
from migrator.verify.replay import Case
from migrator.verify.variants import AS_RECORDED, TIMING
from tests.verify.support import recorded

CALL = recorded("demo::f", Arguments([], {}), ())
LAST_BIT = 1 + 2**-23


def build(*observations):
    """Stands for a replay that made those observations."""
    sources = SimpleNamespace(tree=None)
    return SimpleNamespace(
        observation=observations.__getitem__, inventory=Inventory(), build=sources
    )


def returning(value):
    return Observation({"result": {"type": "Tensor"}}, {"result": torch.tensor([value])})


def judged(value=1.0, microseconds=10.0, old_ops=(), new_ops=()):
    """The old build returns 1 in 10 microseconds."""
    old = build(returning(1.0), Observation(microseconds=10.0))
    judge = Judge(
        [Case(0, CALL, AS_RECORDED), Case(0, CALL, TIMING)],
        old,
        build(returning(value), Observation(microseconds=microseconds)),
        tolerance=0.0,
        write_script=lambda case, difference: "",
        alerts_from_python=set,
        replay_old_again=lambda cases: old,
        profile=lambda cases: [build(Observation(aten_ops=ops)) for ops in (old_ops, new_ops)],
    )
    (result,) = judge.results(set())
    return result


@pytest.mark.parametrize(("microseconds", "is_slower"), [(15.0, False), (15.1, True)])
def test_a_call_is_flagged_if_it_takes_over_half_as_long_again(microseconds, is_slower):
    result = judged(microseconds=microseconds)
    assert (result.verdict, result.is_slower) == (Verdict.SAME, is_slower)


def test_the_last_bit_may_differ_where_other_ops_stand_in_for_one_that_takes_a_scalar():
    result = judged(LAST_BIT, old_ops=["aten::elu_"], new_ops=["aten::expm1"])
    assert result.verdict is Verdict.SAME
    assert "aten::elu_" in result.forced[0].before


@pytest.mark.parametrize(
    ("value", "old_ops", "new_ops"),
    [
        pytest.param(1.001, ["aten::elu_"], [], id="more than rounding"),
        pytest.param(LAST_BIT, ["aten::elu_"], ["aten::elu_"], id="the op still runs"),
        pytest.param(LAST_BIT, ["aten::mul"], [], id="an op that a port can call"),
    ],
)
def test_no_other_difference_is_excused(value, old_ops, new_ops):
    assert judged(value, old_ops=old_ops, new_ops=new_ops).verdict is Verdict.DIFFERENT
