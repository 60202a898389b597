"""`migrate rules`"""

from __future__ import annotations

import argparse
from itertools import groupby


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`migrate explain RULE` shows one rule with an example."


def run(args: argparse.Namespace) -> int:
    from migrator.engine.registry import load_rules

    rules = sorted(load_rules().values(), key=lambda rule: (rule.subject, rule.name))
    width = max(len(rule.name) for rule in rules)
    for subject, group in groupby(rules, lambda rule: rule.subject):
        print(subject)
        for rule in group:
            print(f"  {rule.name:{width}}  {rule.summary}")
    return 0
