#include "runtime/device/Backend.h"

#include "runtime/support/Errors.h"
#include "runtime/support/Shield.h"

#include <mutex>

namespace hetero::runtime {
namespace {

constexpr int kOldestChip = 75;

} // namespace

std::shared_ptr<void> Memory::map(std::size_t offset, std::size_t count) {
  if (host)
    return {host + offset, [](void *) {}};
  auto copy = std::make_shared<std::vector<std::byte>>(count);
  read(offset, copy->data(), count);
  return {copy->data(), [this, copy, offset](void *data) {
            unmapWith([&] { write(offset, data, copy->size()); });
          }};
}

void Memory::unmapWith(const std::function<void()> &writeBack) noexcept {
  try {
    writeBack();
  } catch (...) {
    static std::mutex mutex;
    std::scoped_lock lock(mutex);
    if (!isDamaged)
      damage = std::current_exception();
    isDamaged = true;
  }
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

std::uint32_t Binding::bytesOf(const Argument &argument) const {
  if (argument.kind == Argument::Kind::Scalar)
    return layout.width();
  return argument.kind == Argument::Kind::Size ? 4 : 8;
}

std::string hardwareOf(std::span<const unsigned char, 16> uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (unsigned char byte : uuid)
    text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text.find_first_not_of('0') == std::string::npos ? "" : text;
}

void Backend::requireUsable() const {
  if (!info.problem.empty())
    fail(Error::Code::Unsupported, info.name, " (", info.model,
         ") cannot be used: ", info.problem, "; ", info.remedy);
  if (!isHost())
    birthplace.requireHere(info.name);
}

void Backend::ruleOut(std::string problem, std::string remedy) {
  info.problem = std::move(problem);
  info.remedy = std::move(remedy);
}

void Backend::targetChip(std::int64_t major, std::int64_t minor) {
  std::int64_t chip = major * 10 + minor;
  bool isHopper = chip == 90 && !target.throughOpenCL;
  info.target = target.name = concat("sm_", chip, isHopper ? "a" : "");
  if (chip < kOldestChip)
    ruleOut(concat(target.name, " is older than sm_", kOldestChip),
            "use a Turing GPU or a later one");
}

void Backend::requireRoom(std::size_t bytes) const {
  requireUsable();
  if (bytes > static_cast<std::size_t>(info.maxBufferBytes))
    fail(Error::Code::OutOfMemory, "cannot allocate ", bytes, " bytes on ",
         info.name, ", whose largest buffer has ", info.maxBufferBytes);
}

std::unique_ptr<Memory> Backend::obtain(std::size_t bytes, Buffer::Kind kind) {
  requireRoom(bytes);
  // No driver allocates zero bytes.
  return withStack(kLaunchStackBytes, [&] {
    return allocate(std::max<std::size_t>(bytes, kVectorBytes), kind);
  });
}

void Discovery::attempt(const std::function<void()> &step) {
  try {
    step();
  } catch (const Error &error) {
    whyNone = error.what();
  }
}

const Discovery &cudaDevices() {
  DelayForks delay;
  static const auto *found = new Discovery(shielded(discoverCuda));
  return *found;
}

const Discovery &vulkanDevices() {
  DelayForks delay;
  static const auto *found = new Discovery(shielded(discoverVulkan));
  return *found;
}

const Discovery &openCLDevices() {
  DelayForks delay;
  static const auto *found = new Discovery(shielded(discoverOpenCL));
  return *found;
}

} // namespace hetero::runtime
