"""`migrate all`"""

from migrator.cli.porting import configure, run

__all__ = ["configure", "run"]
