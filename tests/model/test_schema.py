"""The schema reader, against torch's own."""

import pytest
import torch

from migrator.api import parse_schema


def test_every_schema_of_aten_is_read_as_torch_reads_it():
    schemas = [x for x in torch._C._jit_get_all_schemas() if x.name.startswith("aten::")]
    schemas = [x for x in schemas if "..." not in str(x)]
    assert len(schemas) > 3000
    for theirs in schemas:
        ours = parse_schema(str(theirs))
        assert ours, theirs
        assert torch._C.parse_schema(str(ours)) == torch._C.parse_schema(str(theirs))
        for mine, argument in zip(ours.arguments, theirs.arguments, strict=True):
            assert (mine.name, mine.is_keyword_only) == (argument.name, argument.kwarg_only)
            if mine.plain_type == "Tensor":
                assert mine.is_written == is_written(argument)
        assert len(ours.returns) == len(theirs.returns)


def is_written(argument):
    return bool(argument.alias_info and argument.alias_info.is_write)


@pytest.mark.parametrize(
    ("text", "is_functional"),
    [
        ("f(Tensor x, Tensor?[] y, str mode='a, b!') -> (Tensor a, int)", True),
        ("f(Tensor! x) -> ()", False),
        ("f(Tensor(a!)[] x) -> ()", False),
        ("f(Tensor(a) x) -> Tensor(a)", False),
    ],
)
def test_a_write_or_a_view_is_not_functional(text, is_functional):
    assert parse_schema(text).is_functional == is_functional


@pytest.mark.parametrize("text", ["", "f", "ns::f.out", "f(Tensor x)", "f(Tensor x,,) -> ()"])
def test_a_name_or_a_fragment_is_no_schema(text):
    assert parse_schema(text) is None
