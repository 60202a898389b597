// Stand-in: what torch's MPS profiler header takes from Apple's logging and clocks.
#pragma once
#include <signal.h>
#include <stdint.h>
#include <time.h>

typedef struct os_log_s* os_log_t;
#ifndef __APPLE__
extern "C" uint64_t clock_gettime_nsec_np(clockid_t clock);
#endif
