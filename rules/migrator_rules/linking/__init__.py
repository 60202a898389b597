"""Rules for what other binaries can see of a library."""
