// A vector that has room for N elements from the start, so that, as with
// c10::SmallVector, pointers into it stay valid until it grows past them.
template <typename T, unsigned N = 8>
struct SmallVector : std::vector<T> {
  SmallVector() { this->reserve(N); }
  explicit SmallVector(size_t count) : SmallVector() { this->resize(count); }
  SmallVector(size_t count, const T& value) : SmallVector() { this->assign(count, value); }
  template <typename Iterator, typename = typename std::iterator_traits<Iterator>::value_type>
  SmallVector(Iterator first, Iterator last) : SmallVector() { this->assign(first, last); }
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  template <typename Items, typename = decltype(std::declval<const Items&>().begin())>
  explicit SmallVector(const Items& items) : SmallVector(items.begin(), items.end()) {}
  SmallVector(const SmallVector& other) : SmallVector(other.begin(), other.end()) {}
  SmallVector(SmallVector&&) = default;
  SmallVector& operator=(const SmallVector&) = default;
  SmallVector& operator=(SmallVector&&) = default;
  template <typename Items, typename = decltype(std::declval<const Items&>().begin())>
  SmallVector& operator=(const Items& items) {
    this->assign(items.begin(), items.end());
    return *this;
  }

  template <typename... Items>
  void append(const Items&... items) { this->insert(this->end(), items...); }
  void append(std::initializer_list<T> items) { this->insert(this->end(), items); }
  T pop_back_val() {
    T last = std::move(this->back());
    this->pop_back();
    return last;
  }
};
