"""What is done with an outcome: written to disk, committed or reported."""
