// Stands for c10::SmallVector, whose second argument only saved an allocation.
template <typename T, unsigned = 0>
using InlineVector = std::vector<T>;
