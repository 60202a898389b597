"""The only stage that writes: one change set, all of it or none."""

from migrator.write.copy import write_copy
from migrator.write.in_place import apply, recover
from migrator.write.journal import is_pending
from migrator.write.lock import locked

__all__ = ["apply", "is_pending", "locked", "recover", "write_copy"]
