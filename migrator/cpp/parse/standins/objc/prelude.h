// Precompiled once for every Objective-C++ file: what legacy MPS sources include.
#include <ATen/ATen.h>
#include <ATen/mps/MPSProfiler.h>
#include <ATen/mps/MPSStream.h>
#include <Foundation/Foundation.h>
#include <Metal/Metal.h>
#include <torch/library.h>
