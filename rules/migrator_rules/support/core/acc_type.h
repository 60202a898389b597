// The type that sums of T are kept in. On the CPU, float sums in double.
template <typename T, bool is_cuda>
using acc_type = std::conditional_t<
    std::is_integral_v<T> && !std::is_same_v<T, bool>,
    int64_t,
    std::conditional_t<
        !is_cuda && std::is_same_v<T, float>,
        double,
        std::conditional_t<
            !is_cuda && std::is_same_v<T, torch::headeronly::complex<float>>,
            torch::headeronly::complex<double>,
            stable_compat::opmath_type<T>>>>;
