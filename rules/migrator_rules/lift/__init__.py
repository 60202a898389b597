"""Rules that move C++ with no stable form into Python."""
