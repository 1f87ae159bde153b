#include "runtime/launch/ConstantPool.h"

#include "runtime/device/Backend.h"
#include "runtime/support/Handles.h"

namespace hetero::runtime {

ConstantPool::ConstantPool(const Device &device, Entries entries)
    : ConstantPool(Handles::impl(device), entries) {}

ConstantPool::ConstantPool(std::shared_ptr<Backend> backend, Entries entries)
    : backend(std::move(backend)) {
  for (std::string_view entry : entries) {
    Memory &memory =
        *memories.emplace_back(this->backend->obtain(entry.size()));
    if (!entry.empty())
      memory.write(0, entry.data(), entry.size());
    bytes.push_back(entry.size());
  }
}

ConstantPool::~ConstantPool() = default;

ConstantPool::Pointer ConstantPool::on(const Device &device) const {
  return on(Handles::impl(device));
}

ConstantPool::Pointer
ConstantPool::on(const std::shared_ptr<Backend> &other) const {
  if (other == backend)
    return shared_from_this();
  std::scoped_lock lock(mutex);
  std::erase_if(copies, [](const auto &copy) { return copy.expired(); });
  for (const auto &known : copies)
    if (Pointer copy = known.lock(); copy && copy->backend == other)
      return copy;

  std::vector<std::shared_ptr<void>> mappings;
  std::vector<std::string_view> entries;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    mappings.push_back(memories[index]->map(0, bytes[index]));
    entries.emplace_back(static_cast<const char *>(mappings.back().get()),
                         bytes[index]);
  }
  Pointer copy = std::make_shared<ConstantPool>(other, entries);
  copies.push_back(copy);
  return copy;
}

std::string ConstantPool::read(std::size_t index) const {
  std::string entry(bytes.at(index), '\0');
  if (!entry.empty())
    memories[index]->read(0, entry.data(), entry.size());
  return entry;
}

void *ConstantPool::handle(std::size_t index) const {
  return memories[index]->handle;
}

} // namespace hetero::runtime
