// `hetero run`

#include "explore/support/Text.h"
#include "explore/workload/Npy.h"
#include "runtime/Internal.h"
#include "tools/common/Files.h"
#include "tools/hetero/Flags.h"

#include <iostream>

using namespace hetero::explore;

namespace hetero::tool {

/// Shows a result's type, its sizes and its first few elements.
static void summarize(std::ostream &out, std::size_t index,
                      const Array &result) {
  constexpr std::int64_t kShown = 6;
  out << "result " << index << ": " << runtime::nameOf(result.type()) << ' '
      << reference::toString(result.sizes()) << " =";
  for (std::int64_t i = 0; i < std::min(kShown, result.count()); ++i)
    out << ' ' << result.print(i);
  out << (result.count() > kShown ? " ...\n" : "\n");
}

static void check(std::ostream &out, const Workload &workload,
                  const Arguments &arguments,
                  const std::vector<Array> &results) {
  std::vector<reference::Bounds> bounds =
      workload.makeReference(arguments.queue().device())
          .evaluate(arguments.hostInputs());
  reference::Verdict verdict = compareAll(results, bounds);
  if (verdict.wrong != 0)
    fail("the check failed: ", verdict.message);
  std::int64_t count = 0;
  bool isExact = true;
  for (const auto &[low, high] : bounds) {
    count += low.count();
    isExact &= std::equal(low.data(), low.data() + low.bytes(), high.data());
  }
  out << "check passed: " << counted(count - verdict.unbounded, "element")
      << (isExact ? " exact" : " within bounds");
  if (verdict.unbounded != 0)
    out << "; " << verdict.unbounded << " more may have any value";
  if (workload.source().isLowered())
    out << ", by a simulation of the IR as given; --reference would check the "
           "IR too";
  out << '\n';
}

static void save(const std::vector<std::string> &paths,
                 const std::vector<Array> &results,
                 const runtime::Signature &signature) {
  std::vector<std::string> headers(paths.size());
  std::vector<OutputFile> files;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    headers[i] = npyHeader(results[i], signature.outputs[i].publicType());
    files.push_back({paths[i],
                     {headers[i],
                      {reinterpret_cast<const char *>(results[i].data()),
                       results[i].bytes()}}});
  }
  writeFiles(files);
}

/// A result may replace the file of an input that it can update in place. Over
/// any other input's file it is more likely a slip, which would lose that file.
static void checkUpdates(const Options &options,
                         const runtime::Signature &signature) {
  for (std::size_t i = 0; i < options.outputs.size(); ++i) {
    auto isReplaced = [&](std::size_t input) {
      return input < options.inputs.size() &&
             !options.inputs[input].ends_with(".npz") &&
             replaces(options.outputs[i], options.inputs[input]);
    };
    if (std::ranges::none_of(signature.outputs[i].inPlaceInputs, isReplaced))
      checkOutputs({options.outputs[i]}, options.inputs);
  }
}

int runCommand(const Options &options) {
  std::optional<Kernel> loaded;
  Workload workload = readWorkload(options, &loaded);
  if (options.outputs.size() > workload.outputs.size())
    fail("--output is given ", counted(options.outputs.size(), "time"),
         ", but the program has ", counted(workload.outputs.size(), "result"));
  for (const std::string &path : options.outputs)
    if (std::ranges::count(options.outputs, path) > 1 && path != "/dev/null")
      fail("--output names ", path, " for two results");
  checkUpdates(options, workload.program.signature());
  std::ostream &out = std::ranges::any_of(options.outputs, isStandardOutput)
                          ? std::cerr
                          : std::cout;

  if (options.checkEachPass) {
    save(options.outputs, checkEachPass(out, options, workload),
         workload.program.signature());
    return 0;
  }

  Device device = loaded ? loaded->device() : chooseDevice(options);
  Arguments arguments(workload, Queue(device));
  compiler::CompileOptions settings = compileOptionsOf(options);
  settings.useRecords = !options.untuned;
  Kernel kernel = loaded ? *loaded : workload.program.kernel(device, settings);
  runtime::Guard guard = arguments.prepare(kernel);
  if (options.printSchedule)
    for (const std::string &schedule :
         schedulesOn(device, workload, guard, settings))
      out << schedule << '\n';

  arguments.write(workload.makeInputs());
  arguments.reset();
  arguments.launch(kernel);
  std::vector<Array> results = arguments.readResults();
  out << "ran on " << device.name() << " (" << device.info().model << ")\n";
  for (std::size_t i = 0; i < results.size(); ++i)
    summarize(out, i, results[i]);
  if (options.check)
    check(out, workload, arguments, results);
  save(options.outputs, results, workload.program.signature());
  return 0;
}

} // namespace hetero::tool
