// `hetero explore`

#include "explore/report/Explorer.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"
#include "tools/common/Files.h"
#include "tools/hetero/Flags.h"
#include "tools/hetero/LadderTable.h"

#include <filesystem>
#include <iostream>

using namespace hetero::explore;

namespace hetero::tool {

/// The device that `--device` names, or one that has the target of `--target`.
static std::optional<Device> findDevice(const Options &options) {
  if (options.target.empty())
    return chooseDevice(options);
  for (const Device &device : Device::all())
    if (device.info().target == options.target && device.info().problem.empty())
      return device;
  return std::nullopt;
}

static void measureOn(const Device &device, Explorer &explorer,
                      const Options &options) {
  Queue queue(device);
  std::vector<std::unique_ptr<Peer>> peers;
  for (const std::string &name : options.peers)
    if (lowerCase(name) != "naive") // That is the first step.
      if (std::unique_ptr<Peer> peer = choosePeer(lowerCase(name), queue))
        peers.push_back(std::move(peer));
  explorer.measure(queue, peers, options.seconds);
}

/// The page of a failed run shows what failed, but is not worth a good one.
static void writePage(std::ostream &out, Explorer &explorer,
                      const std::string &path, bool hasFailed) {
  bool isFile = !isStandardOutput(path);
  if (hasFailed && isFile && std::filesystem::is_regular_file(path)) {
    out << "left " << path << " as it was, since a step failed\n";
    return;
  }
  explorer.describe();
  writeFiles({{path, {renderPage(explorer.findings())}}});
  if (isFile)
    out << "wrote " << path << '\n';
}

int exploreCommand(const Options &options) {
  checkSeconds(options.seconds);
  Workload workload = readWorkload(options);
  std::string title = workload.gemm ? workload.gemm->toString() : options.file;
  std::optional<Device> device = findDevice(options);
  Explorer explorer(std::move(workload), title, device,
                    device ? runtime::targetOf(*device)
                           : runtime::TargetInfo{options.target},
                    compileOptionsOf(options));
  const Report &report = explorer.findings();
  std::ostream &out = isStandardOutput(options.page) ? std::cerr : std::cout;
  out << title << " on "
      << (device ? report.device : options.target + ", with no such device")
      << '\n'
      << std::flush;

  explorer.compile();
  if (device)
    measureOn(*device, explorer, options);
  printLadder(out, report, options.printSchedule);
  int status = 0;
  for (const RungResult &step : report.steps) {
    if (step.measurement.error.empty())
      continue;
    std::cerr << "hetero: " << step.rung.name << ": " << step.measurement.error
              << '\n';
    status = 1;
  }

  writePage(out, explorer, options.page, status != 0);
  return status;
}

} // namespace hetero::tool
