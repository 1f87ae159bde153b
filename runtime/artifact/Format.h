// An artifact as the bytes of a file. docs/artifacts.md has the format.

#ifndef HETERO_RUNTIME_ARTIFACT_FORMAT_H
#define HETERO_RUNTIME_ARTIFACT_FORMAT_H

#include "hetero/Export.h"
#include "runtime/artifact/Artifact.h"

#include <span>

#include <string_view>

namespace hetero::runtime {

/// As in PNG, a transfer that drops high bits or changes line ends spoils it.
inline constexpr std::string_view kArtifactMagic = "\x89HETERO\n";

/// The version that is written, and the newest that is read.
inline constexpr std::uint32_t kArtifactVersion = 2;

/// Holds everything but `Image::lookup` and `Variant::pool`. It checks nothing.
HETERO_API std::string encodeArtifact(const Artifact &artifact);

/// Safe on any bytes, and all indices in the result are in range. Throws
/// `Unsupported` for a newer version, and `InvalidProgram` for other trouble.
/// `pooledBytes`, if there are any, are the sizes of the entries that constants
/// refer to in place of the file's data.
HETERO_API Artifact decodeArtifact(
    std::string_view file, std::span<const std::size_t> pooledBytes = {});

/// Puts the header and the checksum round a body, in place if it has the room.
HETERO_API std::string sealArtifact(std::string body,
                                    std::uint32_t version = kArtifactVersion);

/// Checks the header and the checksum, and gives the body.
HETERO_API std::string_view unsealArtifact(std::string_view file);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_FORMAT_H
