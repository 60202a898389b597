"""The table of docs/aten.md."""

from tests.parity.cases import CATALOG, claimed


def summary(results):
    schemas = {schema.key: schema for name in CATALOG.names() for schema in CATALOG.overloads(name)}
    failed = {result.key for result in results if result.unlisted}
    passed = {result.key for result in results if result.samples} - failed
    lowered = {key for key in passed if schemas[key].scalars}
    ported = {schema.key for schema in claimed()}
    rows = {
        "Pass, called as they are": passed - lowered,
        "Pass, with a Scalar lowered": lowered,
        "Differ": failed,
        "Ported, but not compared in this run": ported - passed - failed,
        "Left to a person": schemas.keys() - ported,
    }
    lines = ["| Overloads | Count | Samples | Error inputs |", "|---|---|---|---|"]
    for label, keys in rows.items():
        among = [result for result in results if result.key in keys & (passed | failed)]
        samples, errors = sum(x.samples for x in among), sum(x.errors for x in among)
        lines.append(f"| {label} | {len(keys)} | {samples} | {errors} |")
    share = f"{len(passed)} of {len(schemas)}, {len(passed) / len(schemas):.1%}"
    return "\n".join([*lines, f"| **Reach** | {share} | | |"])
