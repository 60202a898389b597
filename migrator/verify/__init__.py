"""`migrate verify`: builds a project before and after a port and compares the two builds.

It reads no result of the engine, so it judges a port made by hand in the same way.
`session` has the steps in order; `child` holds all that runs in a process with the project's code.
"""
