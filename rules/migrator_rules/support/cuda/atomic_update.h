#if defined(__CUDACC__) || defined(__HIPCC__)
// Stores update(old) at the address and returns old, by compare-and-swap. A value
// under 32 bits is swapped as part of the aligned word that holds it.
template <typename T, typename Update>
__device__ T atomic_update(T* address, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  // Not memcpy: nvcc copies by bytes, and gets those of a 16-bit float wrong.
  union Bits {
    Word word;
    T value;
  } old, updated;
  const size_t offset = reinterpret_cast<uintptr_t>(address) % sizeof(Word);
  Word* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - offset);
  Word expected, found = *word;
  do {
    expected = found;
    old.word = updated.word = expected >> 8 * offset;
    updated.value = update(old.value);
    found = atomicCAS(word, expected, expected ^ (old.word ^ updated.word) << 8 * offset);
  } while (found != expected);
  return old.value;
}
#endif
