"""Puts the target pin and the shims' switches in force, in the build or in the sources."""
