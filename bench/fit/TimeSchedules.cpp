// Times many schedules on each of many shapes, for fit.py. See README.md.
//
// Kernels have run-time sizes and slices, as the JIT's do, so each is compiled
// once and serves every shape of its type and layout. Their results are not
// checked: that is for the tests.

#include "compiler/support/Parallel.h"
#include "explore/tune/ScheduleSpace.h"
#include "explore/workload/Arguments.h"
#include "explore/workload/Random.h"
#include "runtime/Internal.h"
#include "runtime/cost/Model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <list>
#include <random>
#include <regex>

namespace hetero {
namespace {

constexpr std::int64_t kArenaBytes = std::int64_t{2} << 30;
/// A schedule that the model puts further behind than this is not timed.
constexpr double kFarBehind = 1.6;

struct DrawnShape {
  std::string group, type, layout;
  std::int64_t batch = 1, m = 1, n = 1, k = 1;
};

/// One schedule, compiled for one class of arguments.
struct TimedKernel {
  std::string schedule;
  cost::Profile profile;
  std::int64_t mostSlices = 1;
  bool isOnMenu = false;
  runtime::Guard guard;
  int number = 0;
  std::int64_t slices = 1; ///< For the next size that it meets.
  runtime::Recipe recipe;
  std::optional<Kernel> kernel;
};

Gemm gemmOf(const DrawnShape &shape) {
  Gemm gemm;
  gemm.a = gemm.b = gemm.result =
      runtime::elementTypeNamed(shape.type).value_or(ElementType::F32);
  if (shape.type == "tf32")
    gemm.precision = Gemm::Precision::Tf32;
  if (runtime::bytesOf(gemm.a) == 1)
    gemm.result =
        runtime::isFloat(gemm.a) ? ElementType::BF16 : ElementType::I32;
  gemm.rankA = gemm.rankB = shape.batch == 1 ? 2 : 3;
  return gemm;
}

/// Hands out operands from a pool far larger than L2, so that each is cold.
class Arena {
public:
  explicit Arena(const Queue &queue)
      : queue(queue), operands(queue.device(), kArenaBytes),
        results(queue.device(), kArenaBytes),
        workspace(queue.device(), kArenaBytes) {}

  /// The power that a chip draws, and so its clock, depends on the values.
  void fill(ElementType type) {
    constexpr std::int64_t kChunk = 32 << 20;
    reference::Array values =
        explore::randomArray(type, {kChunk / runtime::bytesOf(type)}, 1);
    queue.write(operands, values.data(), kChunk);
    for (std::int64_t full = kChunk; full < kArenaBytes; full *= 2)
      queue.copy(operands.slice(full, full), operands.slice(0, full));
    queue.finish();
  }

  std::vector<Input> nextInputs(const DrawnShape &s) {
    ElementType type = gemmOf(s).a;
    return {next(s, type, s.m, s.k, s.layout[0]),
            next(s, type, s.k, s.n, s.layout[1])};
  }

  [[nodiscard]] Tensor output(const DrawnShape &s) const {
    return {results, gemmOf(s).result, extents(s, s.m, s.n)};
  }

  Queue queue;
  Buffer operands, results, workspace;

private:
  static Extents extents(const DrawnShape &s, std::int64_t rows,
                         std::int64_t columns) {
    return s.batch == 1 ? Extents{rows, columns}
                        : Extents{s.batch, rows, columns};
  }

  Tensor next(const DrawnShape &s, ElementType type, std::int64_t rows,
              std::int64_t columns, char letter) {
    std::int64_t bytes = s.batch * rows * columns * runtime::bytesOf(type);
    start = start + bytes > kArenaBytes ? 0 : start;
    Buffer part = operands.slice(start, bytes);
    start += (bytes + 511) / 512 * 512;
    return letter == 'n'
               ? Tensor(part, type, extents(s, rows, columns))
               : Tensor(part, type, extents(s, columns, rows)).transposed();
  }

  std::int64_t start = 0;
};

/// Shapes that have one type, layout, rank and alignment.
class Family {
public:
  Family(Arena &arena, const DrawnShape &first)
      : arena(arena), device(arena.queue.device()),
        target(runtime::targetOf(device)),
        program(compiler::Program::describe(gemmOf(first))) {
    add(first);
  }

  /// Gives false if the shape belongs to another family.
  bool add(const DrawnShape &shape) {
    if (!shapes.empty() && (shape.type != shapes[0].type ||
                            (shape.batch == 1) != (shapes[0].batch == 1)))
      return false;
    runtime::Guard guard =
        explore::guardOf(device, program.signature(), arena.nextInputs(shape),
                         {arena.output(shape)});
    if (!guards.empty() && guard.views != guards[0].views)
      return false;
    shapes.push_back(shape);
    guards.push_back(guard);
    return true;
  }

  void run(int extras, int &numbered) {
    for (const compiler::MenuEntry &entry : program.menu(target, guards[0]))
      contenders.push_back({entry.schedules,
                            std::get<cost::Profile>(entry.estimates[0].profile),
                            entry.estimates[0].mostSlices, true, entry.guard});
    std::vector<std::vector<TimedKernel>> drawn(shapes.size());
    compiler::parallelFor(std::ssize(shapes), 1, [&](auto index, auto) {
      drawn[index] = draw(index, extras);
    });
    for (const std::vector<TimedKernel> &some : drawn)
      for (const TimedKernel &each : some)
        if (!std::ranges::count(contenders, each.schedule,
                                &TimedKernel::schedule))
          contenders.push_back(each);
    compiler::parallelFor(std::ssize(contenders), 1, [&](auto index, auto) {
      compile(contenders[index]);
    });
    for (TimedKernel &contender : contenders)
      print(contender, numbered++);
    arena.queue.launch(spacer, {one, one}, {other});
    arena.fill(gemmOf(shapes[0]).a);
    for (const DrawnShape &shape : shapes)
      time(shape, std::size_t{8} * extras);
  }

private:
  /// The model's favourite for one shape, and others that are ever less so.
  [[nodiscard]] std::vector<TimedKernel> draw(std::size_t shape,
                                              int count) const {
    explore::ScheduleSpace space(program, target, guards[shape], true);
    std::vector<std::string> ranked = space.guesses("#hetero.schedule<>", 96);
    std::minstd_rand random(shapes[shape].m * 31 + shapes[shape].k);
    std::vector<TimedKernel> drawn;
    for (int turn = 0; turn < count; ++turn) {
      std::size_t among =
          std::min(ranked.size() - 1, std::size_t{1} << 2 * turn);
      std::string schedule = ranked[random() % among];
      std::int64_t most = 1;
      if (std::smatch found;
          std::regex_search(schedule, found, std::regex("split_k = (\\d+)"))) {
        most = std::bit_ceil(std::max(std::stoul(found[1]), 4UL));
        schedule = found.prefix().str() + "split_k = " + std::to_string(most) +
                   found.suffix().str();
      }
      drawn.push_back({schedule,
                       std::get<cost::Profile>(space.profile(schedule)), most,
                       false, guards[shape]});
    }
    return drawn;
  }

  void compile(TimedKernel &contender) const {
    runtime::Variant variant = program.compile(
        target, contender.guard, {.menuEntry = contender.schedule});
    contender.recipe = [variant](bool) { return variant; };
    contender.kernel = runtime::makeKernel(
        device, program.signature(),
        runtime::Chooser([&contender](const runtime::Guard &) {
          return runtime::Choice{&contender.recipe, {contender.slices}};
        }));
    // The kernel remembers the slices of a size, so this loads it at another.
    DrawnShape longer = shapes[0];
    longer.k += 16;
    contender.kernel->prepare(Arena(arena).nextInputs(longer),
                              {arena.output(longer)});
  }

  void print(TimedKernel &contender, int number) const {
    contender.number = number;
    std::cout << "kernel " << number << ' ' << shapes[0].type << ' '
              << shapes[0].layout << ' ' << contender.mostSlices << ' '
              << contender.isOnMenu << " | " << contender.schedule << " |";
    auto printField = [](const auto &field) {
      if constexpr (requires { field.size(); })
        for (auto item : field)
          std::cout << ' ' << static_cast<double>(item);
      else
        std::cout << ' ' << static_cast<double>(field);
    };
    cost::visitFields(contender.profile,
                      [&](const auto &...field) { (printField(field), ...); });
    std::cout << '\n';
  }

  struct Run {
    TimedKernel *contender;
    cost::Forecast forecast;
    std::function<double()> replay;
    std::vector<double> seconds;
  };

  /// The menu's entries that stand a chance, and `others` more.
  std::vector<Run> chooseRuns(const DrawnShape &shape, std::size_t others) {
    auto real = [](std::int64_t value) { return static_cast<double>(value); };
    cost::LaunchSizes sizes{real(shape.batch), real(shape.m), real(shape.n),
                            real(shape.k)};
    std::vector<Run> runs;
    for (TimedKernel &contender : contenders) {
      sizes.unrolledSlices = real(contender.mostSlices);
      cost::Model model(contender.profile);
      cost::Forecast best = model.forecast(sizes, contender.mostSlices);
      // One in three tries another number of slices.
      if (contender.mostSlices > 1 && !contender.isOnMenu && random() % 3 == 0)
        best.slices = std::llround(
            model.slicesToTry(sizes, sizes.unrolledSlices)[random() % 4]);
      runs.push_back({&contender, best});
    }
    std::ranges::sort(runs, {}, [](Run &run) { return run.forecast.cycles; });
    double limit = kFarBehind * runs[0].forecast.cycles;
    std::size_t taken = 0;
    std::erase_if(runs, [&](const Run &run) {
      if (run.forecast.cycles > limit || run.contender->isOnMenu)
        return run.forecast.cycles > limit;
      // Beyond the first half, few are taken, so as to reach further back.
      bool isTaken =
          taken < others / 2 || (taken < others && random() % 4 == 0);
      taken += isTaken ? 1 : 0;
      return !isTaken;
    });
    return runs;
  }

  void time(const DrawnShape &shape, std::size_t others) {
    constexpr double kSampleCycles = 6e5;
    constexpr int kTurns = 4; // The first also uploads the graph.
    std::vector<Run> runs = chooseRuns(shape, others);
    int launches = static_cast<int>(
        std::clamp(kSampleCycles / runs[0].forecast.cycles, 2.0, 20.0));
    Tensor output = arena.output(shape);
    for (Run &run : runs) {
      run.contender->slices = run.forecast.slices;
      run.replay = runtime::record(arena.queue, [&] {
        for (int launch = 0; launch < launches; ++launch) {
          arena.queue.launch(*run.contender->kernel, arena.nextInputs(shape),
                             {output}, {.workspace = arena.workspace});
          arena.queue.launch(spacer, {one, one}, {other});
        }
      });
    }
    for (int turn = 0; turn < kTurns; ++turn) {
      for (Run &run : runs)
        run.seconds.push_back(run.replay() / launches);
      std::ranges::shuffle(runs, random);
    }
    std::cout << "shape " << shape.group << ' ' << shape.batch << ' ' << shape.m
              << ' ' << shape.n << ' ' << shape.k << " |";
    for (Run &run : runs) {
      std::sort(run.seconds.begin() + 1, run.seconds.end());
      std::cout << ' ' << run.contender->number << ':' << run.forecast.slices
                << ':' << std::llround(1e9 * run.seconds[kTurns / 2]);
    }
    std::cout << std::endl; // NOLINT: a run may be cut short.
  }

  Arena &arena;
  Device device;
  runtime::TargetInfo target;
  compiler::Program program;
  std::vector<DrawnShape> shapes;
  std::vector<runtime::Guard> guards;
  std::vector<TimedKernel> contenders;
  std::minstd_rand random; // NOLINT(bugprone-random-generator-seed)

  /// A small foreign kernel follows each product, as in a model.
  Kernel spacer = jit(device, Gemm{.m = 1, .n = 1, .k = 1},
                      {.schedule = "tile = [1, 32, 1], workers = [1, 32]"});
  Tensor one{Buffer(device, 4), ElementType::F32, {1, 1}};
  Tensor other{Buffer(device, 4), ElementType::F32, {1, 1}};
};

} // namespace
} // namespace hetero

int main(int argc, char **argv) try {
  using namespace hetero;
  if (argc != 2) {
    std::cerr << "usage: draw.py SEED COUNT | hetero-time-schedules EXTRAS\n";
    return 2;
  }
  Arena arena{Queue(Device::named("cuda"))};
  std::cout << "device " << arena.queue.device().info().model << '\n';
  std::list<Family> families;
  for (DrawnShape s; std::cin >> s.group >> s.type >> s.layout >> s.batch >>
                     s.m >> s.n >> s.k;)
    if (std::ranges::none_of(families, [&](Family &f) { return f.add(s); }))
      families.emplace_back(arena, s);
  for (int numbered = 0; !families.empty(); families.pop_front())
    families.front().run(std::stoi(argv[1]), numbered);
  return 0;
} catch (const std::exception &error) {
  std::cerr << "hetero-time-schedules: " << error.what() << '\n';
  return 1;
}
