// torch includes this on Arm, and libclang's wheel does not ship it. Only two types are needed.
#pragma once
typedef __fp16 float16_t;
typedef __bf16 bfloat16_t;
