// The compiler's driver, for the tools and the tests. It is exported from the
// library and free of MLIR, but may change with any release.

#ifndef HETERO_COMPILER_PROGRAM_PROGRAM_H
#define HETERO_COMPILER_PROGRAM_PROGRAM_H

#include "hetero/Jit.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/artifact/TargetInfo.h"

namespace hetero {
class ProgramBuilder;
} // namespace hetero

namespace hetero::compiler {

struct CompileOptions {
  /// As in `JitOptions`.
  std::string schedule, pipeline;
  /// Pass plugins. With any, `hetero-opt` runs the pipeline.
  std::vector<std::string> plugins;
  /// For `Program::kernel`, as in `JitOptions`.
  bool useRecords = false;
  bool useCache = false;
  std::function<void(const std::string &)> onWarning;
  /// For the host: a processor as LLVM names it, in place of this machine's.
  std::string processor;
  /// For `Program::compile` and `schedules`: a `MenuEntry::schedules`.
  std::string menuEntry;
};

/// One way to compile a program: see runtime/cost/Estimate.h.
struct MenuEntry {
  /// For the ops that have none yet. A `split_k` is the most slices that a
  /// launch may choose.
  std::string schedules;
  /// What to compile it with. Its sizes are typical of those that it wins.
  runtime::Guard guard;
  std::vector<cost::Estimate> estimates;
};

/// As `passes::MenuRequest`.
struct MenuOptions {
  std::vector<std::vector<std::int64_t>> samples;
  std::size_t mostEntries = 0;
};

/// How far `Program::print` compiles.
enum class Stage : std::uint8_t {
  Hetero,    ///< After the front end, with target, views and schedules added.
  Gpu,       ///< After the pipeline: the GPU dialect.
  Llvm,      ///< Optimised LLVM IR.
  SpirvText, ///< Disassembly, for a SPIR-V target.
  Assembly,  ///< For the host.
};

/// One function that has been read, checked and taken through the front end.
/// It never changes, so copies are cheap and any thread may use it. Everything
/// here throws `hetero::Error`.
class HETERO_API Program {
public:
  /// `source` is MLIR text or bytecode; the rest is as in `JitOptions`. It may
  /// be what any pass printed, and is then taken up from there.
  static Program parse(std::string_view source,
                       const std::string &sourceName = "<source>",
                       const std::string &entry = {});
  static Program build(const ProgramBuilder &builder);
  /// Where K is dynamic, the result is right from `leastK` up to some longer K.
  static Program describe(const Gemm &gemm, std::int64_t leastK = 0);

  /// Stands for a program that is compiled already. Only `signature` works.
  static Program ofSignature(runtime::Signature signature);

  /// A described GEMM may need a wider accumulator at the guard's K. This gives
  /// the next program to try, with the same signature, or null if this one is
  /// right.
  [[nodiscard]] const Program *widerFor(const runtime::Guard &guard) const;

  /// Attention is one kernel only if its head sizes are fixed. These are the
  /// guard's ranges that it needs for that, if its sizes are not too large.
  [[nodiscard]] std::vector<runtime::SizeRange>
  headSizesIn(const runtime::Guard &guard) const;
  /// The same program, whose signature fixes those free sizes.
  [[nodiscard]] Program
  withSizes(const std::vector<runtime::SizeRange> &sizes) const;

  [[nodiscard]] const runtime::Signature &signature() const;
  /// Whether passes have left too little of the program for a reference.
  [[nodiscard]] bool isLowered() const;
  /// The name of the target that it is bound to, or nothing.
  [[nodiscard]] const std::string &statedTarget() const;

  [[nodiscard]] runtime::Variant
  compile(const runtime::TargetInfo &target, const runtime::Guard &guard,
          const CompileOptions &options = {}) const;

  [[nodiscard]] std::string print(Stage stage,
                                  const runtime::TargetInfo &target,
                                  const runtime::Guard &guard,
                                  const CompileOptions &options = {}) const;

  /// What `hetero-select-schedule` chooses for each op, in a form that
  /// `CompileOptions::schedule` accepts.
  [[nodiscard]] std::vector<std::string>
  schedules(const runtime::TargetInfo &target, const runtime::Guard &guard,
            const CompileOptions &options = {}) const;

  /// All of those in one text, which `CompileOptions::schedule` accepts too.
  [[nodiscard]] std::string schedule(const runtime::TargetInfo &target,
                                     const runtime::Guard &guard,
                                     const CompileOptions &options = {}) const;

  /// The entries that launches pick among, for arguments of the guard's class
  /// and any sizes. If no size matters, there is one, with no schedules.
  [[nodiscard]] std::vector<MenuEntry>
  menu(const runtime::TargetInfo &target, const runtime::Guard &guard,
       const CompileOptions &options = {}, const MenuOptions &which = {}) const;

  /// A kernel that calls `compile`, or asks the cache, for each entry of a menu
  /// that its launches pick.
  [[nodiscard]] Kernel kernel(const Device &device,
                              const CompileOptions &options = {}) const;

  /// What the class hides: see ProgramState.h.
  struct State;
  [[nodiscard]] const State &state() const { return *impl; }

private:
  explicit Program(std::shared_ptr<const State> impl) : impl(std::move(impl)) {}
  std::shared_ptr<const State> impl;
};

/// Where the variants of this process's `Program::kernel`s have come from.
struct VariantCounts {
  std::int64_t compiled = 0;
  std::int64_t cached = 0; ///< Read from disk.
};
HETERO_API VariantCounts variantCounts();

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_PROGRAM_H
