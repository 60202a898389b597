"""What stands between a source and its analysis: flags, headers, branches and old errors."""
