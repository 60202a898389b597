"""The only stage that writes: one change set, all of it or none."""

from migrator.output.write.copy import write_copy
from migrator.output.write.in_place import apply, recover
from migrator.output.write.journal import is_pending
from migrator.output.write.lock import locked

__all__ = ["apply", "is_pending", "locked", "recover", "write_copy"]
