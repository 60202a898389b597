"""Reading and editing a project's build scripts, which are never run."""
