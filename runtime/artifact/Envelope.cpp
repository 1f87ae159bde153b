// The header and the checksum of an artifact. They are the same in every
// version, so that any release can tell a newer file from a damaged one.

#include "runtime/artifact/Format.h"
#include "runtime/support/Errors.h"

#include <array>
#include <bit>
#include <cstring>

namespace hetero::runtime {
namespace {

constexpr std::size_t kVersionOffset = 8;
constexpr std::size_t kLengthOffset = 12;
constexpr std::size_t kHeaderBytes = 20;
constexpr std::size_t kChecksumBytes = 4;

static_assert(std::endian::native == std::endian::little);

template <typename T>
T numberAt(std::string_view bytes, std::size_t offset) {
  T number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof(T));
  return number;
}

template <typename T>
void appendNumber(std::string &bytes, T number) {
  bytes.append(reinterpret_cast<const char *>(&number), sizeof(T));
}

/// Entry [n][b] is the remainder of the byte b, followed by n zero bytes.
constexpr auto kRemainders = [] {
  constexpr std::uint32_t polynomial = 0xedb88320;
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto &table : tables) {
      for (int bit = 0; bit < 8; ++bit)
        remainder = (remainder >> 1) ^ ((remainder & 1) * polynomial);
      table[byte] = remainder;
    }
  }
  return tables;
}();

/// zlib's CRC-32, eight bytes at a time. The runtime links no zlib.
std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = numberAt<std::uint64_t>(bytes, 0) ^ crc;
    crc = 0;
    for (int index = 0; index < 8; ++index)
      crc ^= kRemainders[7 - index][(word >> (8 * index)) & 0xff];
  }
  for (unsigned char byte : bytes)
    crc = (crc >> 8) ^ kRemainders[0][(crc ^ byte) & 0xff];
  return ~crc;
}

} // namespace

std::string sealArtifact(std::string body, std::uint32_t version) {
  std::uint64_t length = kHeaderBytes + body.size() + kChecksumBytes;
  std::string header(kArtifactMagic);
  appendNumber(header, version);
  appendNumber(header, length);
  body.reserve(length);
  body.insert(0, header);
  appendNumber(body, crc32(body));
  return body;
}

std::string_view unsealArtifact(std::string_view file) {
  using enum Error::Code;
  if (!file.starts_with(kArtifactMagic))
    fail(InvalidProgram, "this is not a Hetero artifact; "
                         "`hetero compile --emit artifact` writes one");
  if (file.size() < kHeaderBytes + kChecksumBytes)
    fail(InvalidProgram, "the artifact is cut short, at ", file.size(),
         " bytes");
  if (auto length = numberAt<std::uint64_t>(file, kLengthOffset);
      length != file.size())
    fail(InvalidProgram, "the artifact is ",
         length > file.size() ? "cut short" : "too long", ": it has ",
         file.size(), " bytes, and its header says ", length);
  std::string_view covered = file.substr(0, file.size() - kChecksumBytes);
  if (crc32(covered) != numberAt<std::uint32_t>(file, covered.size()))
    fail(InvalidProgram, "the artifact is damaged: its checksum is wrong");

  auto version = numberAt<std::uint32_t>(file, kVersionOffset);
  if (version == 0)
    fail(InvalidProgram, "the artifact has format version 0; the first is 1");
  if (version > kArtifactVersion)
    fail(Unsupported, "the artifact has format version ", version,
         ", from a newer Hetero; this one reads up to version ",
         kArtifactVersion, ". Upgrade it, or compile the artifact with it");
  return covered.substr(kHeaderBytes);
}

} // namespace hetero::runtime
