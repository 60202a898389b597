"""Reading, editing and printing a project's Python."""
