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

/// Takes a variant from memory, or else from disk, or else from the compiler.
class VariantSource {
public:
  VariantSource(Program program, const Device &device, CompileOptions given)
      : program(std::move(program)), device(device),
        target(runtime::targetOf(device)), given(std::move(given)) {}

  /// Gives nothing where only the compiler could, and `mayCompile` is false.
  std::optional<runtime::Variant> variantFor(const runtime::Guard &guard,
                                             bool mayCompile) {
    if (const Program *wider = program.widerFor(guard))
      return sourceOf(*wider).variantFor(guard, mayCompile);
    CompileOptions options = tuning::withRecord(given, program, device, guard);
    Entry &entry = entryFor(requestFor(guard, options));
    std::scoped_lock lock(entry.mutex);
    if (!entry.variant)
      entry.variant = readCache(entry.request);
    if (!entry.variant && mayCompile)
      entry.variant = compile(entry.request, guard, options);
    std::optional<runtime::Variant> variant = entry.variant;
    if (variant)
      variant->guard = guard;
    return variant;
  }

private:
  struct Entry {
    cache::VariantRequest request;
    std::mutex mutex; ///< Held while the variant is being obtained.
    std::optional<runtime::Variant> variant;
  };

  /// Size ranges reach the code only through the schedules chosen for them, and
  /// neighbouring ranges mostly get the same ones. Choosing is cheap, so such
  /// guards share one compilation.
  cache::VariantRequest requestFor(const runtime::Guard &guard,
                                   const CompileOptions &options) {
    // Another pipeline may choose in another way.
    if (!options.pipeline.empty() || guard.ranges.empty())
      return {guard, options.schedule, options.pipeline};
    cache::VariantRequest request{guard,
                                  program.schedule(target, guard, options)};
    request.guard.ranges.clear();
    return request;
  }

  VariantSource &sourceOf(const Program &wider) {
    std::scoped_lock lock(mutex);
    if (!widerSource)
      widerSource = std::make_unique<VariantSource>(wider, device, given);
    return *widerSource;
  }

  Entry &entryFor(const cache::VariantRequest &request) {
    std::scoped_lock lock(mutex);
    if (auto known = std::ranges::find(entries, request, &Entry::request);
        known != entries.end())
      return *known;
    Entry &entry = entries.emplace_back();
    entry.request = request;
    return entry;
  }

  std::optional<runtime::Variant>
  readCache(const cache::VariantRequest &request) {
    const std::optional<cache::KernelCache> &disk = openCache();
    auto found =
        disk ? disk->find(request, program.state().constants) : std::nullopt;
    cachedCount += found ? 1 : 0;
    return found;
  }

  runtime::Variant compile(const cache::VariantRequest &request,
                           const runtime::Guard &guard,
                           const CompileOptions &options) {
    runtime::Variant variant = program.compile(target, guard, options);
    ++compiledCount;
    if (const std::optional<cache::KernelCache> &disk = openCache())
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
  std::mutex mutex;
  std::list<Entry> entries;
  std::unique_ptr<VariantSource> widerSource;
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
      [source](const runtime::Guard &guard) {
        return source->variantFor(guard, /*mayCompile=*/true).value();
      },
      [source](const runtime::Guard &guard) {
        return source->variantFor(guard, /*mayCompile=*/false).has_value();
      });
}

VariantCounts variantCounts() { return {compiledCount, cachedCount}; }

} // namespace hetero::compiler
