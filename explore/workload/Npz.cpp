// The offsets of fields are those of PKWARE's APPNOTE.TXT, section 4.3.

#include "explore/workload/Npz.h"

#include "explore/support/Text.h"

#include <array>
#include <cstring>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

namespace hetero::explore {
namespace {

constexpr std::uint64_t kStored = 0, kDeflated = 8;
/// A field with this value has its real one in the ZIP64 extension.
constexpr std::uint64_t kInExtension = 0xffffffff;
/// Deflating shrinks no data by more.
constexpr std::uint64_t kBestRatio = 1032;

[[noreturn]] void refuseDamage() { fail("the .npz file is damaged"); }

std::string_view part(std::string_view bytes, std::uint64_t start,
                      std::uint64_t count = 0) {
  if (start > bytes.size() || count > bytes.size() - start)
    refuseDamage();
  return bytes.substr(start, count);
}

std::string_view from(std::string_view bytes, std::uint64_t start) {
  return part(bytes, start, bytes.size() - start);
}

std::uint64_t numberAt(std::string_view bytes, std::uint64_t start,
                       std::uint64_t width) {
  std::uint64_t number = 0;
  std::memcpy(&number, part(bytes, start, width).data(), width);
  return number;
}

std::uint64_t findDirectory(std::string_view archive) {
  std::size_t end = archive.rfind("PK\5\6");
  if (end == std::string_view::npos)
    fail("this is no .npz file, or it is cut short");
  std::uint64_t start = numberAt(archive, end + 16, 4);
  if (start != kInExtension)
    return start;
  // A locator just before that record says where the ZIP64 one is.
  return numberAt(from(archive, numberAt(archive, end - 12, 8)), 48, 8);
}

/// The unpacked size, the packed size and the offset of the local header.
std::array<std::uint64_t, 3> readExtents(std::string_view entry,
                                         std::string_view extensions) {
  std::array extents = {numberAt(entry, 24, 4), numberAt(entry, 20, 4),
                        numberAt(entry, 42, 4)};
  while (!extensions.empty() && numberAt(extensions, 0, 2) != 1)
    extensions = from(extensions, 4 + numberAt(extensions, 2, 2));
  for (std::uint64_t next = 4; std::uint64_t &extent : extents)
    if (extent == kInExtension)
      extent = numberAt(extensions, std::exchange(next, next + 8), 8);
  return extents;
}

std::string inflateAll(std::string_view packed, std::uint64_t bytes) {
  if (bytes / kBestRatio > packed.size())
    refuseDamage();
  std::string out(bytes, '\0');
  z_stream stream = {.next_in = reinterpret_cast<const Bytef *>(packed.data()),
                     .next_out = reinterpret_cast<Bytef *>(out.data())};
  int status = inflateInit2(&stream, -MAX_WBITS);
  // zlib counts in 32 bits.
  constexpr std::uint64_t kPiece = 1 << 30;
  while (status == Z_OK) {
    stream.avail_in = std::min(packed.size() - stream.total_in, kPiece);
    stream.avail_out = std::min(bytes - stream.total_out, kPiece);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END)
    refuseDamage();
  return out;
}

} // namespace

std::string NpzMember::unpack() const {
  if (method != kStored && method != kDeflated)
    fail("the array is packed by zip's method ", method,
         "; save it with numpy.savez or numpy.savez_compressed");
  std::string file =
      method == kStored ? std::string(packed) : inflateAll(packed, bytes);
  if (crc32_z(0, reinterpret_cast<const Bytef *>(file.data()), file.size()) !=
      checksum)
    refuseDamage();
  return file;
}

std::vector<NpzMember> listNpz(std::string_view archive) {
  std::vector<NpzMember> members;
  std::string_view entry = from(archive, findDirectory(archive));
  while (entry.starts_with("PK\1\2")) {
    std::string_view name = part(entry, 46, numberAt(entry, 28, 2));
    std::string_view extensions =
        part(entry, 46 + name.size(), numberAt(entry, 30, 2));
    auto [bytes, packedBytes, start] = readExtents(entry, extensions);
    std::string_view local = from(archive, start);
    members.push_back(
        {std::string(
             name.substr(0, name.size() - (name.ends_with(".npy") ? 4 : 0))),
         part(local, 30 + numberAt(local, 26, 2) + numberAt(local, 28, 2),
              packedBytes),
         numberAt(entry, 10, 2), bytes, numberAt(entry, 16, 4)});
    entry = from(entry,
                 46 + name.size() + extensions.size() + numberAt(entry, 32, 2));
  }
  return members;
}

} // namespace hetero::explore
