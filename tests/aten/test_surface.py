import json

import pytest

from migrator.core.errors import MigrateError
from migrator.core.release import Release
from migrator.cpp.parse.toolchain import find_toolchain
from migrator.cpp.surface import Surface, offered, tabled_releases
from migrator.cpp.surface.generate import read_table, release_of
from migrator.cpp.surface.table import TABLES


@pytest.mark.parametrize(
    ("name", "since"),
    [
        ("torch::stable::narrow", 10),
        ("torch::headeronly::Half", 10),
        ("torch::headeronly::ScalarType::Float", 10),
        ("STD_CUDA_CHECK", 10),
        ("torch_from_blob", 11),
        ("STABLE_TORCH_ERROR_CODE_CHECK", 13),
        ("torch::stable::Tensor::has_storage", 14),
        ("torch_mps_set_arg_bytes", 14),
        ("torch::stable::slice", 16),
    ],
)
def test_a_name_is_offered_from_its_release_on(name, since):
    having = [release.minor for release in tabled_releases() if offered(release).has(name)]
    assert having == list(range(since, tabled_releases()[-1].minor + 1))


def test_headers_come_and_private_members_never_do():
    assert not offered(Release(2, 13)).has_header("torch/headeronly/cuda/KernelUtils.h")
    assert offered(Release(2, 14)).has_header("torch/headeronly/cuda/KernelUtils.h")
    assert not offered(Release(2, 14)).has("torch::stable::Tensor::ath_")
    assert not offered(Release(2, 14)).has("torch::headeronly::ScalarType::Quadruple")


def test_a_class_is_found_in_the_header_that_also_links():
    header = offered(Release(2, 11)).header_of("torch::stable::Tensor::mutable_data_ptr")
    assert header == "torch/csrc/stable/tensor.h"


def test_releases_outside_the_tables():
    assert offered(Release(3, 0)).has("torch::stable::slice")
    with pytest.raises(MigrateError, match=r"use 2\.10 or later"):
        offered(Release(2, 9))


def test_the_installed_headers_offer_all_that_their_table_lists():
    include = find_toolchain().include
    release = release_of(include)
    if release not in tabled_releases():
        pytest.skip(f"torch {release} has no table yet")
    stored = json.loads((TABLES / f"{release}.json").read_text())
    fresh = read_table(include, release)
    assert fresh["functions"] == stored["functions"]
    # Macros differ by platform, so only qualified names and shims are compared.
    names = " ".join(stored["headers"].values()).split()
    installed = Surface(release, fresh)
    assert [name for name in names if "torch" in name and not installed.has(name)] == []
