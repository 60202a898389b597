// What the real header brings in, less the declarations of torch's own kernels.
#pragma once
#include <ATen/TensorIterator.h>
#include <ATen/TensorMeta.h>
#include <ATen/TracerMode.h>

namespace at::native {}
