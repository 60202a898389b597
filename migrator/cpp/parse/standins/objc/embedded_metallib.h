// Stand-in for the header that kernel-builder generates from a project's .metal files.
#pragma once
#include <Metal/Metal.h>

namespace embedded_metallib {
id<MTLLibrary> createLibrary(id<MTLDevice> device, NSError** error = nullptr);
}
