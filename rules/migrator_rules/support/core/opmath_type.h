// The type that arithmetic on T is done in: floats under 32 bits widen.
template <typename T>
using opmath_type = std::conditional_t<
    std::is_arithmetic_v<T> || (sizeof(T) > 4),
    T,
    std::conditional_t<
        std::is_convertible_v<T, float> && sizeof(T) <= 2,
        float,
        torch::headeronly::complex<float>>>;
