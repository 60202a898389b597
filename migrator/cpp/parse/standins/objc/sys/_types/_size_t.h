// Stand-in: Apple's private home of size_t, which torch's MPS guard header includes.
#pragma once
#ifdef __APPLE__
#include_next <sys/_types/_size_t.h>
#else
#include <stddef.h>
#endif
