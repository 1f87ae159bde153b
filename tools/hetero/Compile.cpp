// `hetero compile`

#include "explore/support/Text.h"
#include "tools/common/Files.h"
#include "tools/hetero/Flags.h"

#include <iostream>

#include <unistd.h>

using namespace hetero::explore;

namespace hetero::tool {

static bool goesToTerminal(const Options &options) {
  return isStandardOutput(options.outputFile) && isatty(STDOUT_FILENO);
}

/// The first is the target's default.
static std::vector<std::string> formatsOf(const std::string &target) {
  if (target.starts_with("sm_"))
    return {"ptx", "llvm", "artifact"};
  if (target == "vulkan")
    return {"spirv", "spirv-text", "artifact"};
  if (target.starts_with("spirv"))
    return {"spirv", "spirv-text", "llvm", "artifact"};
  return {"llvm", "asm", "artifact"};
}

static std::string chooseFormat(const Options &options) {
  std::vector<std::string> formats = formatsOf(options.target);
  std::string format = options.emit.empty() ? formats.front() : options.emit;
  if (std::ranges::count(formats, format) == 0) {
    std::string list;
    for (const std::string &each : formats)
      list += (list.empty()             ? ""
               : each == formats.back() ? " or "
                                        : ", ") +
              each;
    fail("--emit is '", format, "'; for ", options.target, " it must be ",
         list);
  }
  if (format == "spirv" && goesToTerminal(options))
    fail("SPIR-V is binary: name a file with -o, or use --emit spirv-text");
  return format;
}

static std::string onlyImageOf(runtime::Variant variant) {
  if (variant.images.size() != 1)
    fail("these kernels need ", variant.images.size(),
         " modules, so they fit no single file but one of --emit artifact");
  return std::move(variant.images.front().bytes);
}

int compileCommand(const Options &options) {
  if (options.emit == "artifact") {
    if (goesToTerminal(options))
      fail("an artifact is binary: name a file with -o");
    return compileArtifact(options);
  }
  if (options.target.find(',') != std::string::npos)
    fail("--target is '", options.target,
         "'; several targets need --emit artifact");
  if (!options.views.empty())
    fail("--views needs --emit artifact");
  Workload workload = readWorkload(options);
  const compiler::Program &program = workload.program;
  runtime::TargetInfo target = {options.target};
  runtime::Guard guard = workload.guard();
  compiler::CompileOptions settings = compileOptionsOf(options);

  // This also refuses an unknown target, before its formats are looked at.
  std::vector<std::string> schedules =
      program.schedules(target, guard, settings);
  if (options.printSchedule) {
    bool wantsCode = !options.emit.empty() || options.outputFile != "-";
    bool isShared = wantsCode && isStandardOutput(options.outputFile);
    for (const std::string &schedule : schedules)
      (isShared ? std::cerr : std::cout) << schedule << '\n';
    if (!wantsCode)
      return 0;
  }

  std::string format = chooseFormat(options);
  std::string code;
  if (format == "llvm")
    code = program.print(compiler::Stage::Llvm, target, guard, settings);
  else if (format == "asm")
    code = program.print(compiler::Stage::Assembly, target, guard, settings);
  else if (format == "spirv-text")
    code = program.print(compiler::Stage::SpirvText, target, guard, settings);
  else
    code = onlyImageOf(program.compile(target, guard, settings));
  writeFiles({{options.outputFile, {code}}});
  return 0;
}

} // namespace hetero::tool
