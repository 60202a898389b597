"""The parts of `verify` that run in a process with the project's code, never in `migrate`'s own."""
