// Runs a kernel that was compiled as C++: checks its arguments, then walks the grid.
#pragma once
#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "../launch.h"
#include "metal_stdlib"

namespace standin {

// A parameter's source: a buffer index, or one of these.
enum Builtin : int {
  thread_position_in_grid = -16,
  thread_position_in_threadgroup,
  thread_index_in_threadgroup,
  threadgroup_position_in_grid,
  threadgroups_per_grid,
  threads_per_threadgroup,
  threads_per_grid,
  thread_index_in_simdgroup,
  simdgroup_index_in_threadgroup,
  simdgroups_per_threadgroup,
  threads_per_simdgroup,
};

struct Thread {
  Extent values[11];
  Extent& operator[](int builtin) { return values[builtin - thread_position_in_grid]; }
};

template <typename Param>
void* checked(const Launch& launch, int index) {
  using Target = std::remove_pointer_t<std::remove_reference_t<Param>>;
  if (index < 0) return nullptr;
  const auto fail = [&](const std::string& why) {
    throw std::runtime_error("buffer " + std::to_string(index) + " " + why);
  };
  const auto found = launch.bindings.find(index);
  if (found == launch.bindings.end()) fail("is not bound");
  const Binding& bound = found->second;
  if (bound.is_bytes && !std::is_const_v<Target>) fail("is writable but was given as bytes");
  if constexpr (!std::is_void_v<Target>) {
    const bool fits = std::is_pointer_v<Param> ? !bound.is_bytes || bound.size % sizeof(Target) == 0
        : bound.is_bytes                       ? bound.size == sizeof(Target)
                                               : bound.size >= sizeof(Target);
    if (!fits) {
      fail("has " + std::to_string(bound.size) + " bytes but the shader takes " +
           std::to_string(sizeof(Target)));
    }
  }
  return bound.data;
}

template <typename Param>
Param argument(void* data, int source, Thread& thread) {
  if constexpr (std::is_pointer_v<Param>) {
    return static_cast<Param>(data);
  } else if constexpr (std::is_reference_v<Param>) {
    return *static_cast<std::remove_reference_t<Param>*>(data);
  } else if constexpr (std::is_integral_v<Param>) {
    return thread[source][0];
  } else {
    Param position;
    for (size_t i = 0; i < sizeof(Param) / sizeof(position.x) && i < 3; ++i) {
      position[i] = thread[source][i];
    }
    return position;
  }
}

template <typename Visit>
void each_point(Extent size, const Visit& visit) {
  for (uint64_t z = 0; z < size[2]; ++z)
    for (uint64_t y = 0; y < size[1]; ++y)
      for (uint64_t x = 0; x < size[0]; ++x) visit(Extent{x, y, z});
}

// The threads of one group as fibers: each runs up to its next barrier or SIMD function in turn.
struct Fibers {
  static constexpr size_t stack_size = 1 << 16;
  static inline thread_local Fibers* running;
  std::function<void(size_t)> body;
  std::vector<ucontext_t> contexts;
  enum State { ready, at_simd, at_barrier, done };
  std::vector<State> states;
  std::vector<metal::Offer> offered, exchanged; // for SIMD functions
  ucontext_t scheduler;
  size_t current = 0;

  void run(size_t count) {
    running = this;
    const std::unique_ptr<char[]> stacks(new char[count * stack_size]);
    contexts.resize(count);
    states.assign(count, ready);
    offered.assign(count + metal::simd_width, {});
    for (size_t i = 0; i < count; ++i) {
      getcontext(&contexts[i]);
      contexts[i].uc_stack.ss_sp = &stacks[i * stack_size];
      contexts[i].uc_stack.ss_size = stack_size;
      contexts[i].uc_link = &scheduler;
      makecontext(&contexts[i], [] { running->body(running->current), running->states[running->current] = done; }, 0);
    }
    for (bool waiting = true; waiting;) {
      for (current = 0; current < count; ++current) {
        if (states[current] == ready) swapcontext(&scheduler, &contexts[current]);
      }
      // A barrier holds until no SIMD group has an exchange left.
      const State freed = std::count(states.begin(), states.end(), at_simd) ? at_simd : at_barrier;
      waiting = std::count(states.begin(), states.end(), freed) > 0;
      std::replace(states.begin(), states.end(), freed, ready);
      exchanged = offered;
      offered.assign(offered.size(), {});
    }
  }

  void wait(State state) {
    states[current] = state;
    swapcontext(&contexts[current], &scheduler);
  }
};

// Groups at the grid's edge are cut short, as with Metal's dispatchThreads.
inline void walk(const Launch& launch, bool barriers, const std::function<void(Thread&)>& body) {
  Extent groups;
  for (int i = 0; i < 3; ++i) groups[i] = (launch.threads[i] + launch.group[i] - 1) / launch.group[i];
  each_point(groups, [&](Extent group) {
    Extent size, first;
    for (int i = 0; i < 3; ++i) {
      first[i] = group[i] * launch.group[i];
      size[i] = std::min(launch.group[i], launch.threads[i] - first[i]);
    }
    std::vector<Thread> threads;
    each_point(size, [&](Extent at) {
      const Extent in_grid{first[0] + at[0], first[1] + at[1], first[2] + at[2]};
      const uint64_t index = threads.size();
      const uint64_t simdgroups = (size[0] * size[1] * size[2] + metal::simd_width - 1) / metal::simd_width;
      threads.push_back({{in_grid, at, {index}, group, groups, size, launch.threads,
                          {index % metal::simd_width}, {index / metal::simd_width}, {simdgroups},
                          {metal::simd_width}}});
    });
    if (barriers) {
      Fibers{[&](size_t i) { body(threads[i]); }}.run(threads.size());
    } else {
      for (Thread& thread : threads) body(thread);
    }
  });
}

template <typename... Params, size_t... I>
void run(const Launch& launch, bool barriers, void (*kernel)(Params...), const int* sources,
         std::index_sequence<I...>) {
  void* const data[] = {checked<Params>(launch, sources[I])...};
  walk(launch, barriers, [&](Thread& thread) { kernel(argument<Params>(data[I], sources[I], thread)...); });
}

template <typename... Params>
void run(const Launch& launch, bool barriers, void (*kernel)(Params...),
         std::array<int, sizeof...(Params)> sources) {
  run(launch, barriers, kernel, sources.data(), std::index_sequence_for<Params...>());
}

} // namespace standin

void metal::threadgroup_barrier(mem_flags) {
  standin::Fibers::running->wait(standin::Fibers::at_barrier);
}

const metal::Offer* metal::exchange(Offer own, unsigned& lane) {
  auto& fibers = *standin::Fibers::running;
  fibers.offered[fibers.current] = own;
  fibers.wait(standin::Fibers::at_simd);
  lane = fibers.current % simd_width;
  return &fibers.exchanged[fibers.current - lane];
}
