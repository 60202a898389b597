#pragma once

#include <ATen/native/mps/OperationUtils.h>

#include <string>

namespace roi_ops {

// One thread per bin and channel. The geometry follows the C++ headers in csrc/.
static at::native::mps::MetalShaderLibrary lib(R"METAL(
#include <metal_stdlib>
using namespace metal;
)METAL");

static id<MTLComputePipelineState> kernel_pipeline(const std::string& name) {
  return lib.getPipelineStateForFunc(name);
}

} // namespace roi_ops
