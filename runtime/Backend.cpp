#include "runtime/Backend.h"

#include "runtime/Errors.h"

namespace hetero::runtime {

std::shared_ptr<void> Memory::map(std::size_t offset, std::size_t count) {
  if (host)
    return {host + offset, [](void *) {}};
  auto copy = std::make_shared<std::vector<std::byte>>(count);
  read(offset, copy->data(), count);
  return {copy->data(), [this, copy, offset](void *data) {
            ignoringErrors([&] { write(offset, data, copy->size()); });
          }};
}

std::uint64_t Binding::valueOf(const Argument &argument) const {
  using enum Argument::Kind;
  switch (argument.kind) {
  case Pointer:
    return pointer();
  case Offset:
    return offset / layout.width();
  case Size:
    return layout.sizes[argument.axis];
  case Stride:
    return layout.strides[argument.axis];
  case Scalar:
    return scalar;
  case TensorMap:
    break;
  }
  fail(Error::Code::Internal, "only CUDA kernels take tensor maps");
}

void Backend::requireUsable() const {
  if (!info.problem.empty())
    fail(Error::Code::Unsupported, info.name, " (", info.model,
         ") cannot be used: ", info.problem, "; ", info.remedy);
}

std::unique_ptr<Memory> Backend::obtain(std::size_t bytes, Buffer::Kind kind) {
  requireUsable();
  if (bytes > static_cast<std::size_t>(info.maxBufferBytes))
    fail(Error::Code::OutOfMemory, "cannot allocate ", bytes, " bytes on ",
         info.name, ", whose largest buffer has ", info.maxBufferBytes);
  // No driver allocates zero bytes.
  return allocate(std::max<std::size_t>(bytes, kVectorBytes), kind);
}

} // namespace hetero::runtime
