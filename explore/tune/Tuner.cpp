#include "explore/tune/Tuner.h"

#include "compiler/program/ProgramState.h"
#include "compiler/support/Parallel.h"
#include "explore/timing/Race.h"
#include "explore/workload/Arguments.h"
#include "runtime/Internal.h"

#include "llvm/Support/FormatVariadic.h"

#include <chrono>

namespace hetero::explore {
namespace {

constexpr double kMaxSeconds = 86400;

/// Runs schedules on a device, by the method of `hetero bench`.
class DeviceJudge : public Judge {
public:
  DeviceJudge(const Workload &workload, runtime::Guard guard,
              const Device &device)
      : program(workload.program), guard(std::move(guard)),
        arguments(workload, Queue(device), workload.countSets(device)) {
    arguments.write(workload.makeInputs());
    bounds = workload.makeReference(device).evaluate(arguments.hostInputs());
  }

  std::shared_ptr<Contender> compile(const std::string &schedule) override {
    Device device = arguments.queue().device();
    runtime::Variant variant = program.compile(runtime::targetOf(device), guard,
                                               {.schedule = schedule});
    // The arguments may be of a better class than the one that is being tuned.
    Kernel kernel = runtime::makeKernel(
        device, program.signature(),
        [variant](const runtime::Guard &) { return variant; });
    arguments.prepare(kernel);
    return std::make_shared<CompiledSchedule>(schedule, kernel);
  }

  std::optional<std::string> check(Contender &contender) override {
    auto &runner = static_cast<CompiledSchedule &>(contender);
    try {
      arguments.reset();
      Entrant &entrant = runner.entrant.emplace(
          arguments.queue(), [this, kernel = runner.kernel](int set) {
            arguments.launch(kernel, set);
          });
      reference::Verdict verdict = compareAll(arguments.readResults(), bounds);
      if (verdict.wrong != 0)
        return verdict.message;
      entrant.calibrate(arguments.sets());
      return std::nullopt;
    } catch (const Error &error) {
      if (!isDeviceAlive())
        throw Error(error.code(), "with the schedule '" + runner.schedule +
                                      "': " + error.what());
      return error.what();
    }
  }

  std::vector<double> race(std::span<Contender *const> field,
                           double seconds) override {
    std::vector<Entrant *> entrants;
    for (Contender *contender : field) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it was checked.
      Entrant &entrant = *static_cast<CompiledSchedule *>(contender)->entrant;
      entrant.restart();
      entrant.mayRetire = seconds == 0;
      entrants.push_back(&entrant);
    }
    explore::race(withoutStragglers(entrants), seconds);
    std::vector<double> times;
    times.reserve(entrants.size());
    for (const Entrant *entrant : entrants)
      times.push_back(entrant->seconds());
    return times;
  }

  double now() override {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;

  struct CompiledSchedule : Contender {
    CompiledSchedule(std::string schedule, Kernel kernel)
        : schedule(std::move(schedule)), kernel(std::move(kernel)) {}
    std::string schedule;
    Kernel kernel;
    std::optional<Entrant> entrant;
  };

  /// One long run is enough to tell that a schedule is far behind.
  static std::vector<Entrant *>
  withoutStragglers(std::vector<Entrant *> entrants) {
    constexpr double kFarBehind = 2, kLongRun = 2e-3;
    double best = entrants.front()->seconds();
    for (const Entrant *entrant : entrants)
      best = std::min(best, entrant->seconds());
    std::erase_if(entrants, [&](const Entrant *entrant) {
      return entrant->mayRetire &&
             entrant->seconds() > std::max(kFarBehind * best, kLongRun);
    });
    return entrants;
  }

  [[nodiscard]] bool isDeviceAlive() const {
    try {
      arguments.queue().finish();
      return true;
    } catch (const Error &) {
      return false;
    }
  }

  Clock::time_point start = Clock::now();
  compiler::Program program;
  runtime::Guard guard;
  Arguments arguments;
  std::vector<reference::Bounds> bounds;
};

/// One schedule for each core, but enough for a race to be worth its while, and
/// few enough that the search soon learns from them.
std::size_t chooseRoundSize() {
  return std::clamp<std::int64_t>(compiler::usableCores(), 6, 24);
}

} // namespace

SearchResult tuneWorkload(const Workload &workload, const runtime::Guard &guard,
                          const Device &device, const TunerOptions &options) {
  if (std::isnan(options.seconds) || options.seconds < 0 ||
      options.seconds > kMaxSeconds)
    throw Error(Error::Code::InvalidArgument,
                llvm::formatv("cannot tune for {0} seconds; the time must be "
                              "from 0 to {1:f0}",
                              options.seconds, kMaxSeconds));
  const compiler::Program &program = workload.program;
  if (program.state().isLowered)
    throw Error(Error::Code::InvalidArgument,
                "it is too late to tune: passes have already acted on the "
                "schedules in this IR");
  runtime::TargetInfo target = runtime::targetOf(device);
  std::string usual = program.schedule(target, guard);
  if (usual.empty() ||
      std::ranges::all_of(workload.outputs, [](const ArrayShape &each) {
        return reference::countElements(each.sizes) == 0;
      }))
    throw Error(Error::Code::InvalidArgument,
                "there is nothing to tune: " + program.signature().name +
                    " has no GEMM or map to schedule, or only empty results");

  SearchOptions settings{.seconds = options.seconds,
                         .holders = {usual},
                         .roundSize = chooseRoundSize(),
                         .onProgress = options.onProgress,
                         .onWarning = options.onWarning};
  tuning::Record record(program, device, guard);
  if (auto recorded = record.read(options.onWarning);
      recorded && *recorded != usual)
    settings.holders.push_back(*recorded);
  ScheduleSpace space(program, target, guard, options.isRanked);
  if (options.isRanked)
    settings.starts = settings.holders;
  if (!options.start.empty())
    settings.starts.push_back(
        program.schedule(target, guard, {.schedule = options.start}));
  if (settings.starts.empty())
    settings.starts = space.guesses(usual, 1);
  if (settings.starts.empty())
    settings.starts = {usual};

  DeviceJudge judge(workload, guard, device);
  SearchResult outcome = search(space, judge, settings);
  try {
    record.write(outcome.winner, outcome.winnerSeconds,
                 outcome.found.defaultSeconds);
    outcome.found.record = record.path();
  } catch (const Error &error) {
    if (options.onWarning)
      options.onWarning(error.what());
  }
  return outcome;
}

} // namespace hetero::explore
