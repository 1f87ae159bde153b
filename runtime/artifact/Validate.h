// Holds every index, rank and size in an artifact to what the runtime can use.
// The machine code in its images is not examined.

#ifndef HETERO_RUNTIME_ARTIFACT_VALIDATE_H
#define HETERO_RUNTIME_ARTIFACT_VALIDATE_H

#include "runtime/artifact/Artifact.h"
#include "runtime/support/Errors.h"

#include <span>

namespace hetero::runtime {

void checkSignature(const Signature &signature);
/// All of a variant but its guard, given a sound signature and the size of each
/// entry that its constants may refer to.
void checkCode(const Signature &signature, const Variant &variant,
               std::span<const std::size_t> dataBytes);
void checkArtifact(const Artifact &artifact,
                   std::span<const std::size_t> pooledBytes = {});

[[noreturn]] void refuseMalformed(const auto &...parts) {
  fail(Error::Code::InvalidProgram, parts...);
}

/// Both ends are included.
void requireWithin(std::string_view what, std::int64_t value, std::int64_t min,
                   std::int64_t max);

/// Runs checks. Who is to blame for a failure depends on where `what` is from.
void explainMalformed(Error::Code code, std::string_view what,
                      std::invocable auto &&checks) {
  try {
    checks();
  } catch (const Error &error) {
    if (error.code() != Error::Code::InvalidProgram)
      throw;
    fail(code, what, " is malformed: ", error.what());
  }
}

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_VALIDATE_H
