// `hetero compile --emit artifact`

#include "compiler/aot/Aot.h"
#include "explore/support/Text.h"
#include "runtime/artifact/Format.h"
#include "tools/common/Files.h"
#include "tools/hetero/DimFlag.h"
#include "tools/hetero/Flags.h"

#include <iostream>

using namespace hetero::explore;

namespace hetero::tool {

/// Empty parts are kept, to be refused by whoever reads them.
static std::vector<std::string> splitAtCommas(std::string_view text) {
  std::vector<std::string> parts(1);
  for (char letter : text)
    if (letter == ',')
      parts.emplace_back();
    else
      parts.back() += letter;
  return parts;
}

static aot::SizeChoice readSizeChoice(const std::string &flag) {
  DimFlag dim = splitDim(flag);
  aot::SizeChoice choice{static_cast<int>(dim.input),
                         static_cast<int>(dim.axis)};
  for (const std::string &value : splitAtCommas(dim.value))
    choice.values.push_back(parseSize("--dim's N", value));
  return choice;
}

/// Like `ntn aligned 0:0<=512`.
static std::string describe(const runtime::Signature &signature,
                            const runtime::Guard &guard) {
  std::string text;
  std::size_t aligned = 0;
  auto view = guard.views.begin();
  for (const auto *parameters : {&signature.inputs, &signature.outputs})
    for (const runtime::Parameter &parameter : *parameters) {
      auto [unitAxis, isAligned, isWhole, joins] = *view++;
      auto rank = std::ssize(parameter.sizes);
      if (rank < 2)
        continue;
      text += unitAxis < 0 ? '*' : unitAxis == rank - 1 ? 'n' : 't';
      aligned += isAligned;
    }
  text += aligned == 0             ? " unaligned"
          : aligned == text.size() ? " aligned"
                                   : " partly-aligned";
  return text;
}

static runtime::Artifact buildArtifact(const Options &options) {
  Options problem = options;
  problem.dims.clear();
  Workload workload = readWorkload(problem);
  aot::AotRequest request{.targets = splitAtCommas(options.target),
                          .views = options.views,
                          .options = compileOptionsOf(options)};
  for (const std::string &flag : options.dims)
    request.sizes.push_back(readSizeChoice(flag));
  if (workload.gemm && request.views.empty())
    request.views = {workload.gemm->layout};
  if (options.printSchedule)
    request.onVariant = [&](const runtime::Variant &variant,
                            const std::string &schedule) {
      (isStandardOutput(options.outputFile) ? std::cerr : std::cout)
          << variant.target << ' '
          << describe(workload.program.signature(), variant.guard) << ": "
          << schedule << '\n';
    };
  return aot::compile(workload.program, request);
}

int compileArtifact(const Options &options) {
  // The program's own copy of the constants is gone before the file's is made.
  std::string file = runtime::encodeArtifact(buildArtifact(options));
  writeFiles({{options.outputFile, {file}}});
  return 0;
}

} // namespace hetero::tool
