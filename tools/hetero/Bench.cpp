// `hetero bench`

#include "explore/bench/Benchmark.h"
#include "explore/support/Text.h"
#include "tools/common/Files.h"
#include "tools/hetero/Flags.h"
#include "tools/hetero/Json.h"
#include "tools/hetero/Table.h"

#include <cmath>
#include <iostream>

#include <malloc.h>

using namespace hetero::explore;

namespace hetero::tool {

/// Loads the peers of `--vs`, and lists the table's columns in their order.
static std::vector<std::unique_ptr<Peer>>
choosePeers(const Options &options, const Queue &queue,
            std::vector<std::string> &columns) {
  std::vector<std::unique_ptr<Peer>> peers;
  for (const std::string &given : options.peers) {
    std::string name = lowerCase(given);
    if (name == "cublas-default")
      name = "cublas";
    if (std::ranges::count(columns, name) > 0)
      continue;
    if (name == "naive") {
      columns.push_back(name);
    } else if (std::unique_ptr<Peer> peer = choosePeer(name, queue)) {
      columns.push_back(name);
      if (peer->hasDefault())
        columns.push_back(name + "-default");
      peers.push_back(std::move(peer));
    }
  }
  return peers;
}

static int runAndPrint(Benchmark &benchmark, const Device &device,
                       const std::vector<std::string> &columns,
                       const Options &options) {
  std::ostream &out = options.json ? std::cerr : std::cout;
  out << device.name() << ": " << device.info().model << '\n' << std::flush;
  double seconds = timeOnHost([&] { benchmark.compile(); });
  if (!options.suite.empty()) {
    out << "compiled in " << std::round(10 * seconds) / 10 << " s";
    if (std::int64_t cached = compiler::variantCounts().cached)
      out << ", with " << counted(cached, "kernel") << " from the cache";
    out << '\n';
  }
  std::vector<Measurement> rows = benchmark.rows();
  Table table(out, columns, rows, options.printSchedule);
  std::optional<JsonArray> json;
  if (options.json)
    json.emplace(std::cout);

  std::size_t failures = 0;
  benchmark.measure([&](const Measurement &measurement) {
    table.add(measurement);
    if (json)
      json->add(measurement, device.info());
    if (measurement.error.empty())
      return;
    ++failures;
    std::cerr << "hetero: " << measurement.title() << ": " << measurement.error
              << '\n';
  });
  table.summarize();
  if (failures != 0 && rows.size() > 1)
    std::cerr << "hetero: " << failures << " of " << rows.size()
              << " rows failed\n";
  return failures == 0 ? 0 : 1;
}

int benchCommand(const Options &options) {
  checkSeconds(options.seconds);
#ifdef __GLIBC__
  // Each row frees gigabytes that the next needs again. Were they handed back
  // to the system, page faults would take longer than all the timing.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
  std::vector<SuiteRow> rows;
  std::optional<Workload> workload;
  if (options.suite.empty())
    workload = readWorkload(options);
  else
    rows = parseSuite(readFile(options.suite), options.suite);

  Queue queue(chooseDevice(options));
  std::vector<std::string> columns;
  auto peers = choosePeers(options, queue, columns);
  Benchmark benchmark(queue, std::move(peers),
                      {.compile = compileOptionsOf(options),
                       .seconds = options.seconds,
                       .dynamic = options.dynamicSizes(),
                       .separatesLaunches = options.inModel,
                       .racesNaive = std::ranges::count(columns, "naive") > 0,
                       .isSuite = !workload});
  if (workload)
    benchmark.add(std::move(*workload), options.file);
  for (const SuiteRow &row : rows)
    benchmark.add(row);
  return runAndPrint(benchmark, queue.device(), columns, options);
}

} // namespace hetero::tool
