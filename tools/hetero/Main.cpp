// The `hetero` command: its flags and their help.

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
  command
      .add_flag("--print-schedule", options.printSchedule,
                "Prints each schedule in the form that --schedule takes")
      ->group("Compiler");
  return {file, gemm};
}

static void addDevice(CLI::App &command, Options &options) {
  command
      .add_option("--device", options.device,
                  "cuda:N, opencl:N, host, cuda, opencl, gpu or cpu (default: "
                  "the fastest)")
      ->type_name("D");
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
      "  hetero compile mlp.mlir --target spirv-gpu --emit spirv-text");
  addProblem(command, options);
  command
      .add_option(
          "--target", options.target,
          "sm_75, sm_80, sm_90a and so on, spirv-gpu, spirv-cpu or host")
      ->type_name("T")
      ->required();
  command
      .add_option("--emit", options.emit,
                  "ptx, spirv, spirv-text or llvm (default: the target's own)")
      ->type_name("FORMAT");
  command.add_option("-o", options.outputFile, "Where to write (default: -)")
      ->type_name("OUT");
}

static void addRun(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "run", "Runs a program once",
      "  hetero run --gemm 1000x999x512 --type bf16 --check\n"
      "  hetero run matmul.mlir --input a.npy --input b.npy --output c.npy");
  addProblem(command, options);
  addDevice(command, options);
  command
      .add_option("--input", options.inputs,
                  "The next argument: a file, or a number for a scalar "
                  "(default: random)")
      ->type_name("X.npy")
      ->allow_extra_args(false);
  command.add_option("--output", options.outputs, "Takes the next result")
      ->type_name("Y.npy")
      ->allow_extra_args(false);
  command.add_flag("--check", options.check,
                   "Compares every element with a reference");
}

static void addBench(CLI::App &app, Options &options) {
  CLI::App &command = addCommand(
      app, "bench", "Checks a program, then times it beside its peers",
      "  hetero bench --gemm 1024x1024x1024 --vs openblas,naive\n"
      "  hetero bench --suite bench/gpu.csv --vs cublas --json");
  auto [file, gemm] = addProblem(command, options);
  addDevice(command, options);
  command
      .add_option("--suite", options.suite,
                  "A table with a product in each row")
      ->type_name("CSV")
      ->group("Problem")
      ->excludes(file, gemm);
  command
      .add_option("--vs", options.peers,
                  "Any of cublas, clblast, openblas and naive, with commas")
      ->type_name("PEERS")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--seconds", options.seconds,
                  "How long to time each row (default 0.3)")
      ->type_name("S");
  command
      .add_flag(
          "--dynamic", options.dynamic,
          "Leaves M to run time; rows that differ only in M share a kernel")
      ->excludes(file);
  command.add_flag("--json", options.json,
                   "Prints a JSON array; the table goes to standard error");
}

static int dispatch(CLI::App &app, const Options &options) {
  if (app.got_subcommand("devices"))
    return devicesCommand(options);
  if (app.got_subcommand("compile"))
    return compileCommand(options);
  if (app.got_subcommand("run"))
    return runCommand(options);
  if (app.got_subcommand("bench"))
    return benchCommand(options);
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
  addDevices(app, options);
  addCompile(app, options);
  addRun(app, options);
  addBench(app, options);
  try {
    app.parse(argc, argv);
    int status = dispatch(app, options);
    if (!std::cout.flush())
      throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::bad_alloc &) {
    std::cerr << "hetero: the host is out of memory\n";
  } catch (const std::exception &error) {
    std::cerr << "hetero: " << error.what() << '\n';
  }
  return 1;
}
