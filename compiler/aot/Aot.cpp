// Each entry of the menu for each class of arguments, on each tier of each
// target, is one job. Tiers often get the same schedules, so jobs are thinned
// out by those before any is compiled.

#include "compiler/aot/Aot.h"

#include "compiler/aot/Classes.h"
#include "compiler/aot/Targets.h"
#include "compiler/program/ProgramState.h"
#include "compiler/source/Source.h"
#include "compiler/support/Parallel.h"
#include "dialects/hetero/HeteroOps.h"
#include "runtime/support/Errors.h"

using namespace mlir;

namespace hetero::aot {
namespace {

using compiler::Program;

/// All the defaults: one thread for each element. Every class can meet it.
constexpr StringLiteral kNaiveSchedule = "#hetero.schedule<>";

struct CompileJob {
  /// A schedule does not state these, but its code depends on them.
  [[nodiscard]] std::array<int64_t, 3> matrixDepths() const {
    bool hasOwn =
        device.matrices && StringRef(schedule).contains("coop_matrix");
    return (hasOwn ? *device.matrices : runtime::MatrixSupport()).depths;
  }

  std::string target;
  runtime::TargetInfo device;
  compiler::MenuEntry entry;
  compiler::CompileOptions options;
  std::string schedule; ///< What those lead to.
};

std::vector<OperandUse> findUses(const Program &program) {
  const runtime::Signature &signature = program.signature();
  std::vector<OperandUse> uses(
      signature.inputs.size() + signature.outputs.size(), OperandUse::Other);
  compiler::Session session;
  compiler::OwningModule module =
      compiler::readBack(session, program.state().bytecode);
  module->walk([&](ir::GemmOp gemm) {
    if (auto argument = dyn_cast<BlockArgument>(gemm.getA()))
      uses[argument.getArgNumber()] = OperandUse::Left;
    if (auto argument = dyn_cast<BlockArgument>(gemm.getB()))
      uses[argument.getArgNumber()] = OperandUse::Right;
  });
  return uses;
}

bool needsF64(const Program &program) {
  try {
    compiler::Session session;
    compiler::specialize(session, program.state(),
                         {.name = "spirv-gpu", .hasF64 = false},
                         generalClass(program.signature()).guard, "");
    return false;
  } catch (const Error &error) {
    if (error.code() != Error::Code::Unsupported)
      throw;
    return true;
  }
}

class Planner {
public:
  Planner(const Program &program, const AotRequest &request)
      : usesF64(needsF64(program)), program(program), request(request),
        uses(findUses(program)) {}

  void add(const TargetFamily &target) {
    for (const ArgumentClass &arguments : chooseClasses(
             program.signature(), uses, request, target.profitsFromAlignment)) {
      for (auto [index, tier] : llvm::enumerate(target.tiers))
        plan(target, tier, arguments,
             arguments.isFast ? request.options : compiler::CompileOptions(),
             /*isOptional=*/index > 0 || !arguments.isRequested);
    }
    ArgumentClass general = generalClass(program.signature());
    if (!plan(target, target.least, general, {}, /*isOptional=*/true))
      plan(target, target.least, general, {.schedule = kNaiveSchedule.str()},
           /*isOptional=*/false);
  }

  const bool usesF64;
  std::vector<CompileJob> jobs;

private:
  /// A schedule that the user wrote need not suit what they did not ask for.
  bool plan(const TargetFamily &target, runtime::TargetInfo device,
            const ArgumentClass &arguments, compiler::CompileOptions options,
            bool isOptional) {
    options.processor = target.processor;
    // SPIR-V that has no f64 loads on more devices.
    device.hasF64 = usesF64 || !target.name.starts_with("spirv");
    std::vector<CompileJob> planned;
    try {
      for (compiler::MenuEntry &entry :
           program.menu(device, arguments.guard, options, arguments.menu)) {
        options.menuEntry = entry.schedules;
        std::string schedule = program.schedule(device, entry.guard, options);
        planned.push_back(
            {target.name, device, std::move(entry), options, schedule});
      }
    } catch (const Error &error) {
      if (isOptional && error.code() == Error::Code::InvalidProgram)
        return false;
      throw;
    }
    for (CompileJob &job : planned)
      addJob(std::move(job));
    return true;
  }

  /// It replaces an earlier job that has the same code.
  void addJob(CompileJob job) {
    std::erase_if(jobs, [&](const CompileJob &earlier) {
      return earlier.target == job.target && earlier.schedule == job.schedule &&
             earlier.entry.guard.views == job.entry.guard.views &&
             earlier.matrixDepths() == job.matrixDepths();
    });
    jobs.push_back(std::move(job));
  }

  const Program &program;
  const AotRequest &request;
  std::vector<OperandUse> uses;
};

std::vector<runtime::Variant> compileJobs(const Program &program,
                                          ArrayRef<CompileJob> jobs) {
  std::vector<runtime::Variant> variants(jobs.size());
  compiler::parallelFor(std::ssize(jobs), 1, [&](int64_t index, int64_t) {
    const CompileJob &job = jobs[index];
    runtime::Variant &variant = variants[index];
    variant = program.compile(job.device, job.entry.guard, job.options);
    variant.target = job.target;
    variant.guard.ranges.clear();
    variant.estimates = job.entry.estimates;
  });
  return variants;
}

/// Makes a variant refer to `data`, which starts with the entries of its pool.
/// Its other constants move there, unless they are there already.
void shareConstants(runtime::Variant &variant, std::vector<std::string> &data) {
  DenseSet<size_t> taken; // The format allows a variant one use of each.
  variant.pool = nullptr;
  for (const runtime::Constant &constant : variant.constants)
    if (constant.data >= 0)
      taken.insert(constant.data);
  for (runtime::Constant &constant : variant.constants) {
    if (constant.data >= 0)
      continue;
    std::string bytes = std::exchange(constant.bytes, {});
    size_t index = 0;
    while (index < data.size() &&
           (taken.contains(index) || data[index] != bytes))
      ++index;
    if (index == data.size())
      data.push_back(std::move(bytes));
    taken.insert(index);
    constant.data = static_cast<int>(index);
  }
}

} // namespace

runtime::Artifact compile(const Program &program, const AotRequest &request) {
  if (program.state().isResumed)
    runtime::refuse("an artifact needs the program as it was written; passes "
                    "have bound this IR to one target and one class of views");
  Planner planner(program, request);
  for (const TargetFamily &target : resolveTargets(request.targets))
    planner.add(target);
  const std::vector<CompileJob> &jobs = planner.jobs;

  runtime::Artifact artifact{program.signature()};
  artifact.variants = compileJobs(program, jobs);
  if (const auto &pool = program.state().constants)
    for (size_t entry : llvm::seq(pool->sizes().size()))
      artifact.data.push_back(pool->read(entry));
  for (auto [variant, job] : llvm::zip(artifact.variants, jobs)) {
    variant.needsF64 = planner.usesF64;
    shareConstants(variant, artifact.data);
    if (request.onVariant)
      request.onVariant(variant, job.schedule);
  }
  return artifact;
}

} // namespace hetero::aot
