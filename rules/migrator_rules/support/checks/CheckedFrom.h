using CheckedFrom = const char*;
