"""What a ported ATen call cannot keep. The report lists each text once."""

INNER_ERROR = (
    "an error inside an ATen op arrives as RuntimeError, even where it was ValueError, "
    "NotImplementedError or LinAlgError, or IndexError for a constant dim or index: catch "
    "RuntimeError there. Its message may gain a suffix. It is lost before torch 2.13, and if built "
    "with headers older than 2.14 for a target older than 2.13"
)
LOWERED = (
    "an op that takes a Scalar runs as other ops: it may round a gradient differently, give a zero "
    "the other sign, spread a number that is infinite or NaN differently, and refuse sparse tensors"
)
LOWERED_CHECKS = (
    "an op that takes a Scalar may word an error differently, and check its arguments differently "
    "where a tensor is empty. It may accept overlapping operands, a dtype or layout that "
    "ATen has no kernel for, or a number that overflows the dtype, which then wraps or is infinite"
)
ANY_NUMBER = (
    "if a Scalar holds a complex number, its op may round differently or refuse it, and beside "
    "bfloat16 it gives complex64"
)
LOWERED_OUT = (
    "the `out` form of an op that takes a Scalar copies from the functional form: it casts to an "
    "`out` of another dtype, may round differently, gives a resized `out` the strides of that "
    "result, and fixes symbolic sizes under torch.compile"
)
TARGET_DEVICE = (
    "from_blob asks the driver which device the memory is on even where a target device is given, "
    "so it throws for memory that the driver does not know"
)
