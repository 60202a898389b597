"""Guards, streams, error checks and atomics."""
