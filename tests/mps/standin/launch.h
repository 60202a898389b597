// What the stand-in shim hands to a shader that was compiled as C++.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace standin {

struct Binding {
  void* data; // null for a nil buffer
  size_t size; // of the bytes, or of the buffer from the offset on
  bool is_bytes;
};

using Extent = std::array<uint64_t, 3>;

struct Launch {
  std::map<unsigned, Binding> bindings;
  Extent threads, group;
};

using Entry = void (*)(const Launch&);

} // namespace standin
