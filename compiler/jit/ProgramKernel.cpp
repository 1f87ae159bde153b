// Connects a program to the runtime, which asks for variants as it needs them.

#include "compiler/cache/KernelCache.h"
#include "compiler/program/ProgramState.h"
#include "compiler/program/RunPasses.h"
#include "compiler/program/Specialize.h"
#include "compiler/records/Records.h"
#include "runtime/Internal.h"

#include <atomic>
#include <list>
#include <mutex>

using namespace mlir;

namespace hetero::compiler {
namespace {

std::atomic<std::int64_t> compiledCount = 0;
std::atomic<std::int64_t> cachedCount = 0;

/// Finds what is wrong with the options whatever the arguments will be.
void checkOptions(const CompileOptions &options) {
  if (!options.schedule.empty()) {
    Session session;
    parseSchedules(session, options.schedule);
  }
  if (!options.pipeline.empty() && options.plugins.empty()) {
    OpPassManager manager(ModuleOp::getOperationName(),
                          OpPassManager::Nesting::Implicit);
    parsePipeline(options.pipeline, manager);
  }
}

/// No key could cover what a plugin does. The key has this machine's processor,
/// and no other.
bool mayUseCache(const CompileOptions &options) {
  return options.useCache && options.plugins.empty() &&
         options.processor.empty();
}

/// Picks an entry of a menu for each launch, and takes its variant from disk or
/// else from the compiler.
class VariantSource {
public:
  VariantSource(Program program, const Device &device, CompileOptions given)
      : program(std::move(program)), device(device),
        target(runtime::targetOf(device)), given(std::move(given)),
        records(this->program, device, this->given) {}

  runtime::Choice choose(runtime::Guard guard) {
    if (VariantSource *other = findOtherSource(guard))
      return other->choose(std::move(guard));
    const Menu &menu = menuFor(guard, records.scheduleFor(guard));
    std::vector<int64_t> sizes = runtime::freeSizesOf(guard);
    size_t index =
        cost::pickEntry(menu.entries, sizes, [](const MenuEntry &entry) {
          return std::span(entry.estimates);
        });
    return {&menu.recipes[index],
            cost::chooseSlices(menu.entries[index].estimates, sizes)};
  }

  std::string nameSchedule(runtime::Guard guard) {
    if (VariantSource *other = findOtherSource(guard))
      return other->nameSchedule(std::move(guard));
    CompileOptions options = given;
    options.schedule = records.scheduleFor(guard);
    return program.schedule(target, guard, options);
  }

private:
  /// For one class of arguments, and one schedule of the user's or of a record.
  struct Menu {
    Menu(runtime::Guard guard, std::string schedule)
        : guard(std::move(guard)), schedule(std::move(schedule)) {}
    const runtime::Guard guard;
    const std::string schedule;
    std::mutex mutex; ///< Held while the rest is filled in.
    std::vector<MenuEntry> entries;
    std::vector<runtime::Recipe> recipes; ///< One for each entry.
  };

  /// That of the program which takes this one's place at the guard's sizes, or
  /// null. The guard loses the sizes that are fixed there.
  VariantSource *findOtherSource(runtime::Guard &guard) {
    const Program *wider = program.widerFor(guard);
    std::vector<runtime::SizeRange> fixed = program.headSizesIn(guard);
    if (!wider && fixed.empty())
      return nullptr;
    std::erase_if(guard.ranges, [&](const runtime::SizeRange &range) {
      return llvm::is_contained(fixed, range);
    });
    std::scoped_lock lock(mutex);
    for (auto &[sizes, source] : others)
      if (sizes == fixed)
        return source.get();
    auto source = std::make_unique<VariantSource>(
        wider ? *wider : program.withSizes(fixed), device, given);
    return others.emplace_back(fixed, std::move(source)).second.get();
  }

  Menu &findOrAddMenu(const runtime::Guard &guard,
                      const std::string &schedule) {
    std::scoped_lock lock(mutex);
    for (Menu &menu : menus)
      if (menu.guard.views == guard.views &&
          menu.guard.mayUseWorkspace == guard.mayUseWorkspace &&
          menu.schedule == schedule)
        return menu;
    return menus.emplace_back(guard, schedule);
  }

  const Menu &menuFor(const runtime::Guard &guard,
                      const std::string &schedule) {
    Menu &menu = findOrAddMenu(guard, schedule);
    std::scoped_lock lock(menu.mutex);
    if (!menu.recipes.empty())
      return menu;
    CompileOptions options = given;
    options.schedule = schedule;
    menu.entries = obtainMenu(guard, options);
    std::vector<runtime::Recipe> recipes;
    for (const MenuEntry &entry : menu.entries) {
      options.menuEntry = entry.schedules;
      recipes.emplace_back([this, &entry, options](bool mayCompile) {
        return obtain(entry.guard, options, mayCompile);
      });
    }
    menu.recipes = std::move(recipes);
    return menu;
  }

  /// Only a default menu with a choice takes long enough to be worth keeping.
  std::vector<MenuEntry> obtainMenu(const runtime::Guard &guard,
                                    const CompileOptions &options) {
    if (guard.ranges.empty() || !options.schedule.empty() ||
        !options.pipeline.empty())
      return program.menu(target, guard, options);
    const std::optional<cache::KernelCache> &disk = openCache();
    std::vector<MenuEntry> entries;
    if (auto found = disk ? disk->findMenu(guard) : std::nullopt) {
      for (auto [variant, schedules] : llvm::zip(found->variants, found->data))
        entries.push_back({schedules, variant.guard, variant.estimates});
      return entries;
    }
    entries = program.menu(target, guard, options);
    if (!disk || entries.size() == 1)
      return entries;
    runtime::Artifact kept;
    for (const MenuEntry &entry : entries) {
      kept.variants.push_back(
          {.guard = entry.guard, .estimates = entry.estimates});
      kept.data.push_back(entry.schedules);
    }
    disk->addMenu(guard, std::move(kept));
    return entries;
  }

  std::optional<runtime::Variant> obtain(const runtime::Guard &guard,
                                         const CompileOptions &options,
                                         bool mayCompile) {
    cache::VariantRequest request{guard, options.schedule, options.pipeline,
                                  options.menuEntry};
    const std::optional<cache::KernelCache> &disk = openCache();
    if (auto found = disk ? disk->find(request, program.state().constants)
                          : std::nullopt) {
      ++cachedCount;
      return found;
    }
    if (!mayCompile)
      return std::nullopt;
    runtime::Variant variant = program.compile(target, guard, options);
    ++compiledCount;
    if (disk)
      disk->add(request, variant);
    return variant;
  }

  /// Not before it is needed, since the whole program must be hashed.
  const std::optional<cache::KernelCache> &openCache() {
    std::scoped_lock lock(mutex);
    if (!std::exchange(wasCacheOpened, true) && mayUseCache(given))
      kernelCache =
          cache::KernelCache::open(device, program.signature(),
                                   program.state().bytecode, given.onWarning);
    return kernelCache;
  }

  Program program;
  Device device;
  runtime::TargetInfo target;
  CompileOptions given;
  tuning::RecordFinder records;
  std::mutex mutex;
  std::list<Menu> menus;
  std::vector<std::pair<std::vector<runtime::SizeRange>,
                        std::unique_ptr<VariantSource>>>
      others;
  bool wasCacheOpened = false;
  std::optional<cache::KernelCache> kernelCache;
};

} // namespace

Kernel Program::kernel(const Device &device,
                       const CompileOptions &options) const {
  checkOptions(options);
  // The kernel keeps one copy of the constants, on its device, and neither the
  // source's nor the host's.
  auto state = std::make_shared<State>(*impl);
  state->loadSource = nullptr;
  if (state->constants)
    state->constants = state->constants->on(device);
  Program lean(std::move(state));
  auto source =
      std::make_shared<VariantSource>(std::move(lean), device, options);
  return runtime::makeKernel(
      device, signature(),
      runtime::Chooser(std::bind_front(&VariantSource::choose, source)),
      std::bind_front(&VariantSource::nameSchedule, source));
}

VariantCounts variantCounts() { return {compiledCount, cachedCount}; }

} // namespace hetero::compiler
