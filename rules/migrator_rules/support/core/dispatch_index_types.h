// Runs the body with `index_t` as int32_t or int64_t.
#define STABLE_COMPAT_DISPATCH_INDEX_TYPES(TYPE, NAME, ...)          \
  THO_DISPATCH_SWITCH(                                               \
      TYPE,                                                          \
      NAME,                                                          \
      THO_PRIVATE_CASE_TYPE_USING_HINT(                              \
          torch::headeronly::ScalarType::Int, index_t, __VA_ARGS__)  \
      THO_PRIVATE_CASE_TYPE_USING_HINT(                              \
          torch::headeronly::ScalarType::Long, index_t, __VA_ARGS__))
