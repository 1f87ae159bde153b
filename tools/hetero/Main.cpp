// The `hetero` command: its flags and their help.

#include "explore/ladder/Explain.h"
#include "tools/common/Destination.h"
#include "tools/hetero/Commands.h"

#include <CLI/CLI.hpp>

#include <iostream>

using namespace hetero::tool;

/// Returns the options that name a problem, which `--suite` rules out.
static std::array<CLI::Option *, 2> addProblem(CLI::App &command,
                                               Options &options) {
  auto add = [&](const char *name, auto &value, const char *kind,
                 const char *help) {
    return command.add_option(name, value, help)
        ->type_name(kind)
        ->group("Problem");
  };
  CLI::Option *file =
      command
          .add_option("file", options.file,
                      "MLIR text or bytecode; - is standard input")
          ->type_name("FILE");
  add("--entry", options.entry, "NAME", "The function, if the file has several")
      ->needs(file);
  add("--reference", options.reference, "FILE",
      "The program that the file was lowered from, to check results against")
      ->needs(file);
  add("--dim", options.dims, "ARG:AXIS=N",
      "Sets a ? size; both count from 0 (default 257)")
      ->allow_extra_args(false)
      ->needs(file);
  CLI::Option *gemm =
      add("--gemm", options.gemm, "MxNxK", "A product, in place of a file")
          ->excludes(file);
  add("--batch", options.batch, "B", "Products in a batch (default 1)")
      ->needs(gemm);
  add("--type", options.type, "T",
      "f64, f32 (default), f32x, tf32, f16, bf16, e4m3, e5m2, i8, u8 or i32")
      ->needs(gemm);
  add("--layout", options.layout, "L",
      "nn (default), nt, tn or tt; t stores A or B transposed")
      ->needs(gemm);
  add("--epilogue", options.epilogue, "E",
      "none (default), bias, bias_relu or bias_gelu")
      ->needs(gemm);

  add("--schedule", options.schedule, "FIELDS",
      "Replaces the chosen schedule, as in 'tile = [32, 32, 8]'")
      ->group("Compiler");
  add("--pipeline", options.pipeline, "PASSES",
      "Replaces the passes from hetero-select-schedule to hetero-map-to-gpu")
      ->group("Compiler");
  add("--load-pass-plugin", options.plugins, "LIBRARY",
      "Has hetero-opt run --pipeline, with this plugin's passes too")
      ->allow_extra_args(false)
      ->group("Compiler");
  command
      .add_flag("--print-schedule", options.printSchedule,
                "Prints each schedule in the form that --schedule takes")
      ->group("Compiler");
  command
      .add_flag(
          "--print-pipeline", options.printPipeline,
          "Prints the passes in the form that --pipeline takes, and stops")
      ->group("Compiler");
  return {file, gemm};
}

static void addDevice(CLI::App &command, Options &options) {
  command
      .add_option("--device", options.device,
                  "cuda:N, vulkan:N, opencl:N, host, cuda, vulkan, opencl, gpu "
                  "or cpu (default: "
                  "the fastest)")
      ->type_name("D");
}

static void addTiming(CLI::App &command, Options &options, const char *peers,
                      const char *seconds) {
  command.add_option("--vs", options.peers, peers)
      ->type_name("PEERS")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--seconds", options.seconds, seconds)->type_name("S");
}

static CLI::App &addCommand(CLI::App &app, const char *name, const char *help,
                            const std::string &examples) {
  return *app.add_subcommand(name, help)->footer("Examples:\n" + examples);
}

static void addDevices(CLI::App &app, Options &options) {
  addCommand(app, "devices",
             "Lists the devices, and says why any cannot be used",
             "  hetero devices\n  hetero devices --json")
      .add_flag("--json", options.json, "Prints a JSON array");
}

static void addCompile(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "compile", "Compiles for a target; no such device need be present",
      "  hetero compile --gemm 4096x4096x4096 --type bf16 --target sm_90a -o "
      "gemm.ptx\n"
      "  hetero compile mlp.mlir --target spirv-gpu --emit spirv-text\n"
      "  hetero compile mlp.mlir --target sm_90a,sm_80,host --emit artifact -o "
      "mlp.hetero\n"
      "  hetero compile mlp.mlir --target host --emit artifact --dim 0:0=1,512 "
      "--views n -o mlp.hetero");
  addProblem(command, options);
  command.remove_option(command.get_option("--reference"));
  command.get_option("--dim")->description(
      "Sets a ? size; both count from 0 (default 257). For an artifact, a "
      "list of the sizes to be fast at");
  command
      .add_option(
          "--target", options.target,
          "sm_75, sm_80, sm_90a and so on, vulkan, spirv-gpu, spirv-cpu or "
          "host; for an artifact, any of them with commas")
      ->type_name("T");
  command.callback([&] {
    if (command.count("--target") == 0 && !options.printPipeline)
      throw CLI::RequiredError("--target");
  });
  command
      .add_option("--emit", options.emit,
                  "ptx, spirv, spirv-text, llvm, asm or artifact (default: the "
                  "target's own)")
      ->type_name("FORMAT");
  command
      .add_option("--views", options.views,
                  "For an artifact, the layouts to be fast at, such as nn,nt: "
                  "n (row-major) or t (transposed) for each matrix")
      ->type_name("LETTERS")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("-o", options.outputFile, "Where to write (default: -)")
      ->type_name("OUT");
}

static void addRun(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "run", "Runs a program or an artifact once",
      "  hetero run --gemm 1000x999x512 --type bf16 --check\n"
      "  hetero run matmul.mlir --input a.npy --input b.npy --output c.npy");
  addProblem(command, options);
  addDevice(command, options);
  command
      .add_option("--input", options.inputs,
                  "The next argument: a file, a number for a scalar, or "
                  "random. Give one for each argument, or none: all are then "
                  "random. One .npz file gives them all")
      ->type_name("X.npy")
      ->allow_extra_args(false);
  command.add_option("--output", options.outputs, "Takes the next result")
      ->type_name("Y.npy")
      ->allow_extra_args(false);
  command.add_flag("--check", options.check,
                   "Compares every element with a reference");
  CLI::Option *eachPass =
      command
          .add_flag("--check-each-pass", options.checkEachPass,
                    "Simulates the IR after each pass on the CPU instead, and "
                    "names the first that is wrong")
          ->excludes("--check");
  command
      .add_option("--target", options.target,
                  "The target to simulate (default: the IR's, or the device's)")
      ->type_name("T")
      ->needs(eachPass)
      ->excludes("--device");
  command.add_flag("--untuned", options.untuned,
                   "Ignores the records of hetero tune");
}

static void addProblemOrSuite(CLI::App &command, Options &options) {
  auto [file, gemm] = addProblem(command, options);
  command
      .add_option("--suite", options.suite,
                  "A table with a product in each row")
      ->type_name("CSV")
      ->group("Problem")
      ->excludes(file, gemm);
  command
      .add_flag(
          "--dynamic", options.dynamic,
          "Leaves M to run time; rows that differ only in M share a kernel")
      ->group("Problem")
      ->excludes(file);
}

static void addBench(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "bench", "Checks a program, then times it beside its peers",
      "  hetero bench --gemm 1024x1024x1024 --vs openblas,naive\n"
      "  hetero bench --suite bench/gpu.csv --vs cublas --json");
  addProblemOrSuite(command, options);
  addDevice(command, options);
  addTiming(command, options,
            "Any of cublas, clblast, openblas and naive, with commas",
            "How long to time each row (default 0.3)");
  command
      .add_flag("--in-model", options.inModel,
                "Leaves all sizes to run time, and follows each launch on a "
                "GPU with a tiny kernel")
      ->excludes("file", "--dynamic");
  command.add_flag("--tuned", options.tuned, "Uses the records of hetero tune");
  command.add_flag("--json", options.json,
                   "Prints a JSON array; the table goes to standard error");
}

static void addTune(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "tune",
      "Searches for the fastest schedule, and records it for the JIT",
      "  hetero tune --gemm 1000x3000x512 --type bf16 --seconds 10\n"
      "  hetero tune --suite bench/gpu.csv");
  addProblemOrSuite(command, options);
  addDevice(command, options);
  command.get_option("--schedule")->description("A schedule to start from");
  command.get_option("--print-schedule")
      ->description("Prints each schedule before it is tried");
  for (const char *unfit : {"--pipeline", "--load-pass-plugin"})
    command.remove_option(command.get_option(unfit));
  command
      .add_option("--seconds", options.tuneSeconds,
                  "The time for each problem (default 20)")
      ->type_name("N");
  command
      .add_flag("--from-naive", options.fromNaive,
                "Starts from the naive schedule")
      ->excludes("--schedule");
  command.add_flag("--no-ranking", options.noRanking,
                   "Searches without the cost model, the default or a record");
}

static void addExplore(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "explore", "Shows what each pass buys, here and in a web page",
      "  hetero explore --gemm 1024x1024x1024 -o report.html\n"
      "  hetero explore --gemm 4096x4096x4096 --type bf16 --target sm_90a");
  addProblem(command, options);
  addDevice(command, options);
  command
      .add_option("--target", options.target,
                  "As for compile; without such a device, nothing is timed")
      ->type_name("T")
      ->excludes("--device");
  addTiming(command, options,
            "Any of cublas, clblast and openblas, with commas",
            "How long to time the steps, at least (default 0.3)");
  command
      .add_option("-o", options.page,
                  "Where to write the page (default: report.html)")
      ->type_name("OUT");
}

static void addCache(CLI::App &app, Options &options) {
  addCommand(app, "cache", "Shows or clears the kernel cache",
             "  hetero cache\n  hetero cache --clear")
      .add_flag("--clear", options.clear,
                "Removes the compiled kernels; tuning records stay");
}

namespace {
struct Command {
  const char *name;
  void (*declare)(CLI::App &, Options &);
  int (*run)(const Options &);
};
} // namespace

static constexpr Command kCommands[] = {
    {"devices", addDevices, devicesCommand},
    {"compile", addCompile, compileCommand},
    {"run", addRun, runCommand},
    {"bench", addBench, benchCommand},
    {"explore", addExplore, exploreCommand},
    {"tune", addTune, tuneCommand},
    {"cache", addCache, cacheCommand},
};

/// Refuses an output that would destroy an input or another output, before any
/// time is spent. Every command prints, so standard output is always one.
static void checkFiles(const CLI::App &app, const Options &options) {
  std::vector<std::string> sources = {options.file, options.reference,
                                      options.suite};
  sources.insert(sources.end(), options.plugins.begin(), options.plugins.end());
  std::vector<std::string> outputs = {
      app.got_subcommand("explore") ? options.page : options.outputFile, "-"};
  checkOutputs(outputs, options.inputs);
  // Whether an --output may replace an --input depends on the program.
  outputs.insert(outputs.begin(), options.outputs.begin(),
                 options.outputs.end());
  checkOutputs(outputs, sources);
}

/// Gives the exit status, or throws.
static int dispatch(CLI::App &app, const Options &options, int argc,
                    char **argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2; // Asking for help ends up here too.
  }
  checkFiles(app, options);
  if (options.printPipeline) {
    std::cout << (options.pipeline.empty() ? hetero::explore::defaultPipeline()
                                           : options.pipeline)
              << '\n';
    return 0;
  }
  for (const Command &command : kCommands)
    if (app.got_subcommand(command.name))
      return command.run(options);
  std::cerr << app.help();
  return 2;
}

int main(int argc, char **argv) {
  Options options;
  CLI::App app("Compiles, runs and times matrix products.", "hetero");
  app.set_version_flag("--version", "hetero " HETERO_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Examples:\n  hetero run --gemm 512x512x512 --check\n"
             "  hetero run --help");
  for (const Command &command : kCommands)
    command.declare(app, options);
  try {
    int status = dispatch(app, options, argc, argv);
    if (!std::cout.flush())
      throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const std::bad_alloc &) {
    std::cerr << "hetero: the host is out of memory\n";
  } catch (const std::exception &error) {
    std::cerr << "hetero: " << error.what() << '\n';
  }
  return 1;
}
