// torch's complex type includes this header, which takes a quarter of the time
// to precompile. A project that never includes Thrust gets the stand-in.
#pragma once
#include "../../cuda/thrust/complex.h"
