// The elements of a program's constants, which all its variants share.

#ifndef HETERO_RUNTIME_LAUNCH_CONSTANTPOOL_H
#define HETERO_RUNTIME_LAUNCH_CONSTANTPOOL_H

#include "hetero/Device.h"

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::runtime {

class Backend;
class Memory;

/// Numbered entries of bytes in the memory of one device, to which
/// `Constant::data` refers. They never change, and any thread may use them.
class HETERO_API ConstantPool
    : public std::enable_shared_from_this<ConstantPool> {
public:
  using Pointer = std::shared_ptr<const ConstantPool>;
  using Entries = std::span<const std::string_view>;

  /// Copies `entries` to a device. A `std::shared_ptr` must own the pool.
  ConstantPool(const Device &device, Entries entries);
  ConstantPool(std::shared_ptr<Backend> backend, Entries entries);
  ~ConstantPool();

  /// The same entries on a device. All callers get one copy there, which lasts
  /// for as long as any of them keeps it.
  [[nodiscard]] Pointer on(const Device &device) const;
  [[nodiscard]] Pointer on(const std::shared_ptr<Backend> &other) const;

  /// The number of bytes in each entry.
  [[nodiscard]] const std::vector<std::size_t> &sizes() const { return bytes; }
  /// A copy of one entry.
  [[nodiscard]] std::string read(std::size_t index) const;
  /// An entry's device pointer, or its `cl_mem`.
  [[nodiscard]] void *handle(std::size_t index) const;

private:
  std::shared_ptr<Backend> backend;
  std::vector<std::unique_ptr<Memory>> memories;
  std::vector<std::size_t> bytes;
  mutable std::mutex mutex;
  mutable std::vector<std::weak_ptr<const ConstantPool>> copies;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_CONSTANTPOOL_H
