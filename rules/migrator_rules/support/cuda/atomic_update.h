#if defined(__CUDACC__) || defined(__HIPCC__)
// Stores update(old) at the address and returns old, by compare-and-swap. A value
// under 32 bits is swapped as part of the aligned word that holds it.
template <typename T, typename Update>
__device__ T atomic_update(T* address, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const size_t offset = reinterpret_cast<uintptr_t>(address) % sizeof(Word);
  Word* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - offset);
  Word expected, found = *word;
  T old;
  do {
    Word desired = expected = found;
    memcpy(&old, reinterpret_cast<char*>(&expected) + offset, sizeof(T));
    const T updated = update(old);
    memcpy(reinterpret_cast<char*>(&desired) + offset, &updated, sizeof(T));
    found = atomicCAS(word, expected, desired);
  } while (found != expected);
  return old;
}
#endif
