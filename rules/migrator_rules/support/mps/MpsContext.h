// Stands for a Metal device, queue or command buffer. The shim uses torch's
// own, so all that is left of one is whether the code has set it.
using MpsContext = const void*;
