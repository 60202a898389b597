"""Compares ported ATen calls with eager torch, on the inputs of torch's OpInfo database."""

import argparse
import hashlib
import json
import pickle
import random
import sys
import warnings
from collections import Counter
from pathlib import Path

import torch

from tests.parity import recording
from tests.parity.building import build
from tests.parity.cases import cases_of, claimed
from tests.parity.checking import Checker
from tests.parity.inputs import family, recorded_arguments
from tests.parity.summary import summary

FOLDER = Path(__file__).parents[2] / "build/parity"
FAILED = FOLDER / "failed.json"
CASES_IN_A_SOURCE = 600
SLICE_OP_INFOS, SLICE_OVERLOADS = 60, 50  # that many lowered overloads, and as many others


def all_calls():
    """Recording takes a minute, so it is kept for this torch and this recorder."""
    version = torch.__version__ + Path(recording.__file__).read_text()
    kept = FOLDER / f"calls-{hashlib.sha256(version.encode()).hexdigest()[:12]}.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(recording.record(recording.op_infos())))
    return pickle.loads(kept.read_bytes())


def seeded_slice(seed):
    chance = random.Random(seed)
    calls = recording.record(chance.sample(recording.op_infos(), SLICE_OP_INFOS))
    schemas = [schema for schema in claimed() if recorded_arguments(schema, calls)]
    chance.shuffle(schemas)
    lowered = [schema for schema in schemas if schema.scalars][:SLICE_OVERLOADS]
    return lowered + [schema for schema in schemas if not schema.scalars][:SLICE_OVERLOADS], calls


def chosen(options):
    """The schemas to check, and the recorded calls."""
    if not (options.all or options.failed or options.only or options.ops):
        return seeded_slice(options.seed)
    schemas = claimed()
    if options.only:
        schemas = [
            schema for schema in schemas if bool(schema.scalars) == (options.only == "lowered")
        ]
    if names := options.ops or (json.loads(FAILED.read_text()) if options.failed else None):
        schemas = [schema for schema in schemas if {schema.key, family(schema.name)} & set(names)]
    return schemas, all_calls()


def check(schemas, calls, folder):
    """Yields the result of each case of the schemas that have samples."""
    sampled = [schema for schema in schemas if recorded_arguments(schema, calls)]
    cases = [case for schema in sampled for case in cases_of(schema)]
    # A change to a lowering then leaves the libraries of the other ops as they are.
    for is_lowered in (True, False):
        group = [case for case in cases if bool(case.schema.scalars) == is_lowered]
        for start in range(0, len(group), CASES_IN_A_SOURCE):
            built = build(group[start : start + CASES_IN_A_SOURCE], folder)
            yield from Checker(built, calls).results()


def main():
    parser = argparse.ArgumentParser("nox -s parity --", description=__doc__)
    parser.add_argument("ops", nargs="*", help="ops or overloads, such as clamp or add.Tensor")
    parser.add_argument("--all", action="store_true", help="every overload, not a seeded slice")
    parser.add_argument("--only", choices=("lowered", "direct"), help="with a Scalar, or without")
    parser.add_argument("--failed", action="store_true", help="those that failed the last run")
    parser.add_argument("--seed", type=int, default=0, help="of the slice")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # a process that has started threads cannot fork safely

    schemas, calls = chosen(options)
    if not schemas:
        parser.error("the tool claims no such overload")
    results = []
    for result in check(schemas, calls, FOLDER):
        results.append(result)
        for kind, example in result.unlisted.items():
            print(f"{result.name}: {kind}: {example}".replace("\n", " "), flush=True)
    compared = {result.key for result in results if result.samples}
    untested = [schema.key for schema in schemas if schema.scalars and schema.key not in compared]
    for key in untested:
        print(f"{key}: eager torch takes none of the samples of this lowering")
    failed = sorted({result.key for result in results if result.unlisted}.union(untested))
    FAILED.write_text(json.dumps(failed))
    print(summary(results))
    print("Listed differences:", dict(sum((result.listed for result in results), Counter())))
    print(f"Overloads with an unlisted difference: {len(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
