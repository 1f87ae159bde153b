// Each class of arguments, on each tier of each target, is one job. Choosing a
// schedule is cheap, and most neighbours get the same one; so jobs are thinned
// out by their schedules before any is compiled.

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
  std::string target;
  runtime::TargetInfo device;
  ArgumentClass arguments;
  compiler::CompileOptions options;
  std::string schedule; ///< What those lead to.
};

/// All row-major, and the same with every weight transposed: an argument that
/// is a product's right operand, where the program does not transpose it.
std::vector<std::string> usualViews(const Program &program) {
  compiler::Session session;
  compiler::OwningModule module =
      compiler::readBack(session, program.state().bytecode);
  DenseSet<size_t> weights;
  module->walk([&](ir::GemmOp gemm) {
    if (auto argument = dyn_cast<BlockArgument>(gemm.getB());
        argument && !gemm.getTransposedB())
      weights.insert(argument.getArgNumber());
  });
  if (weights.empty())
    return {"n"};
  std::string letters;
  for (auto [index, input] : llvm::enumerate(program.signature().inputs))
    if (input.sizes.size() >= 2)
      letters += weights.contains(index) ? 't' : 'n';
  return {"n", letters};
}

bool needsF64(const Program &program) {
  try {
    compiler::Session session;
    compiler::specialize(session, program.state(),
                         {.name = "spirv-gpu", .hasF64 = false},
                         generalClass(program.signature()).sample, "");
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
        views(request.views.empty() ? usualViews(program) : request.views) {}

  void add(const TargetFamily &target) {
    for (const ArgumentClass &arguments :
         chooseClasses(program.signature(), request.sizes, views,
                       target.profitsFromAlignment))
      for (auto [index, tier] : llvm::enumerate(target.tiers))
        plan({target.name, tier, arguments, request.options}, target,
             /*isOptional=*/index > 0 || !arguments.isRequested);
    // A GPU reads a layout that nobody foresaw many times faster once it is
    // packed.
    if (target.profitsFromAlignment && request.views.empty())
      for (const runtime::TargetInfo &tier : target.tiers)
        plan({target.name, tier, packingClass(program.signature())}, target,
             /*isOptional=*/true);
    CompileJob general{target.name, target.least,
                       generalClass(program.signature())};
    if (plan(general, target, /*isOptional=*/true))
      return;
    general.options.schedule = kNaiveSchedule;
    plan(general, target, /*isOptional=*/false);
  }

  /// Leaves out each job whose arguments would next find the same code.
  [[nodiscard]] std::vector<CompileJob> distinctJobs() const {
    std::vector<CompileJob> distinct;
    for (auto job = jobs.begin(); job != jobs.end(); ++job) {
      auto next =
          std::find_if(job + 1, jobs.end(), [&](const CompileJob &later) {
            return later.target == job->target &&
                   later.arguments.covers(job->arguments);
          });
      if (next == jobs.end() || next->schedule != job->schedule)
        distinct.push_back(*job);
    }
    return distinct;
  }

  const bool usesF64;

private:
  /// A schedule that the user wrote need not suit what they did not ask for.
  bool plan(CompileJob job, const TargetFamily &target, bool isOptional) {
    job.options.processor = target.processor;
    // SPIR-V that has no f64 loads on more devices.
    job.device.hasF64 = usesF64 || !target.name.starts_with("spirv");
    try {
      job.schedule =
          program.schedule(job.device, job.arguments.sample, job.options);
    } catch (const Error &error) {
      if (isOptional && error.code() == Error::Code::InvalidProgram)
        return false;
      throw;
    }
    jobs.push_back(std::move(job));
    return true;
  }

  const Program &program;
  const AotRequest &request;
  std::vector<std::string> views;
  std::vector<CompileJob> jobs;
};

std::vector<runtime::Variant> compileJobs(const Program &program,
                                          ArrayRef<CompileJob> jobs) {
  std::vector<runtime::Variant> variants(jobs.size());
  compiler::parallelFor(std::ssize(jobs), 1, [&](int64_t index, int64_t) {
    const CompileJob &job = jobs[index];
    runtime::Variant &variant = variants[index];
    variant = program.compile(job.device, job.arguments.sample, job.options);
    variant.target = job.target;
    variant.guard.ranges = job.arguments.ranges;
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
  std::vector<CompileJob> jobs = planner.distinctJobs();

  runtime::Artifact artifact{program.signature()};
  if (const auto &pool = program.state().constants)
    for (size_t entry : llvm::seq(pool->sizes().size()))
      artifact.data.push_back(pool->read(entry));
  artifact.variants = compileJobs(program, jobs);
  for (auto [variant, job] : llvm::zip(artifact.variants, jobs)) {
    variant.needsF64 = planner.usesF64;
    shareConstants(variant, artifact.data);
    if (request.onVariant)
      request.onVariant(variant, job.schedule);
  }
  return artifact;
}

} // namespace hetero::aot
