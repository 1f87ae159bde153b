// Explicit memory: bytes that stay on one device.

#ifndef HETERO_BUFFER_H
#define HETERO_BUFFER_H

#include "hetero/Device.h"

#include <cstddef>
#include <span>

namespace hetero {

namespace runtime {
class Allocation;
} // namespace runtime

/// A buffer's bytes, open to the host until the mapping is destroyed. Queues
/// refuse the buffer meanwhile.
class HETERO_API Mapping {
public:
  [[nodiscard]] void *data() const { return memory.get(); }

  template <typename T>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T *>(data()), length / sizeof(T)};
  }

private:
  friend class Buffer;
  Mapping(std::shared_ptr<void> memory, std::size_t length)
      : memory(std::move(memory)), length(length) {}
  std::shared_ptr<void> memory;
  std::size_t length;
};

class HETERO_API Buffer {
public:
  enum class Kind : std::uint8_t {
    Device,
    Pinned, ///< Host memory that the device reads and writes directly.
  };

  /// Allocates `bytes`, uninitialised and aligned to at least 128.
  Buffer(const Device &device, std::size_t bytes, Kind kind = Kind::Device);

  /// Uses the caller's memory without a copy: a CUDA pointer, a `cl_mem`, or
  /// for the host device a plain pointer. It must outlive the work on it.
  static Buffer wrap(const Device &device, void *memory, std::size_t bytes);

  [[nodiscard]] Device device() const;
  [[nodiscard]] std::size_t bytes() const { return length; }

  /// A part of the same memory.
  [[nodiscard]] Buffer slice(std::size_t offset, std::size_t bytes) const;

  /// Waits for the work that uses these bytes, and opens them to the host.
  [[nodiscard]] Mapping map() const;

private:
  friend runtime::Handles;
  Buffer(std::shared_ptr<runtime::Allocation> impl, std::size_t start,
         std::size_t length)
      : impl(std::move(impl)), start(start), length(length) {}
  std::shared_ptr<runtime::Allocation> impl;
  std::size_t start;
  std::size_t length;
};

} // namespace hetero

#endif // HETERO_BUFFER_H
