"""The parity run finds a fault that it is meant to find."""

from migrator_rules.aten.ops import lowering
from tests.parity import recording
from tests.parity.__main__ import check
from tests.parity.cases import CATALOG


def test_it_finds_the_gradient_of_clamp_through_tensor_bounds(tmp_path, monkeypatch):
    rows = dict(lowering._rows())
    del rows["clamp_min()"]
    rows["clamp_min"] = {"route": "promoted"}
    monkeypatch.setattr(lowering, "_rows", lambda: rows)
    calls = recording.record(x for x in recording.op_infos() if x.name.startswith("clamp_m"))

    faulty, sound = check([CATALOG.find("clamp_min"), CATALOG.find("clamp_max")], calls, tmp_path)

    assert list(faulty.unlisted) == ["gradient values"]
    assert sound.samples > 100
    assert sound.unlisted == {}
