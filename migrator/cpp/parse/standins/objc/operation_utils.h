// Follows prelude.h for the sources that include this header themselves. The others may define
// its helpers on their own, as code that is compiled with ARC must.
#include <ATen/native/mps/OperationUtils.h>
#undef TORCH_ASSERT_ONLY_METHOD_OPERATORS
