// Makes host memory pass for MPS tensors. The ops on them are in device.py.
#pragma once
#include <c10/core/TensorImpl.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

namespace standin {
C10_REGISTER_GUARD_IMPL(MPS, c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::MPS>)
}

// Turns `target` into an MPS tensor laid out as the CPU tensor `host`. It views the buffer of
// `owner` if there is one, and else a new buffer that takes over the memory of `host`.
extern "C" void standin_adopt(c10::TensorImpl* target, c10::TensorImpl* host, c10::TensorImpl* owner) {
  const c10::Device mps(c10::DeviceType::MPS, 0);
  c10::Storage buffer;
  if (owner) {
    buffer = owner->storage();
  } else {
    auto* memory = new c10::Storage(host->storage());
    const auto release = [](void* held) { delete static_cast<c10::Storage*>(held); };
    c10::DataPtr data(memory->mutable_data(), memory, release, mps);
    buffer = c10::Storage(c10::Storage::use_byte_size_t(), memory->nbytes(), std::move(data));
  }
  if (target != host) {
    target->set_sizes_and_strides(host->sizes(), host->strides(), host->storage_offset());
  }
  target->set_storage_keep_dtype(std::move(buffer));
  target->_change_backend_component_keys(mps);
}
