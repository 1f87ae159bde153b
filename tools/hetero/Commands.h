// The subcommands of `hetero`. Each gives an exit status, or throws.

#ifndef HETERO_TOOLS_HETERO_COMMANDS_H
#define HETERO_TOOLS_HETERO_COMMANDS_H

#include "explore/workload/Workload.h"

#include <string>
#include <vector>

namespace hetero::tool {

/// The flags of all subcommands; Main.cpp says what each means.
struct Options {
  std::string file;
  std::string entry;
  std::string reference;
  std::vector<std::string> dims;
  std::string gemm;
  std::string batch = "1";
  std::string type = "f32";
  std::string layout = "nn";
  std::string epilogue = "none";

  std::string schedule;
  std::string pipeline;
  std::vector<std::string> plugins;
  bool printSchedule = false;
  bool printPipeline = false;

  std::string target;
  std::string emit;
  std::vector<std::string> views;
  std::string outputFile = "-";

  std::string device;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool check = false;
  bool checkEachPass = false;

  std::string suite;
  std::vector<std::string> peers;
  double seconds = 0.3;
  bool dynamic = false;
  bool inModel = false;
  [[nodiscard]] explore::DynamicSizes dynamicSizes() const {
    using enum explore::DynamicSizes;
    return inModel ? All : dynamic ? Rows : None;
  }
  bool json = false;

  std::string page = "report.html";

  bool tuned = false;
  bool untuned = false;
  double tuneSeconds = 20;
  bool fromNaive = false;
  bool noRanking = false;

  bool clear = false;
};

int devicesCommand(const Options &options);
int compileCommand(const Options &options);
int runCommand(const Options &options);
int benchCommand(const Options &options);
int exploreCommand(const Options &options);
int tuneCommand(const Options &options);
int cacheCommand(const Options &options);

/// `compile`, for `--emit artifact`.
int compileArtifact(const Options &options);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_COMMANDS_H
