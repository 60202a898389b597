// The name of the function whose arguments are checked.
using CheckedFrom = const char*;
