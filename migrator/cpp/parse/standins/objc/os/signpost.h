// Stand-in: the signpost types in torch's MPS profiler header.
#pragma once
#include <os/log.h>

typedef uint64_t os_signpost_id_t;
typedef uint8_t os_signpost_type_t;
