#include "hetero/Cache.h"
#include "runtime/artifact/Validate.h"
#include "runtime/launch/Call.h"
#include "runtime/launch/KernelState.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"
#include "runtime/support/Shield.h"

#include <list>

namespace hetero {
namespace runtime {

KernelState::KernelState(std::shared_ptr<Backend> backend, Signature signature,
                         Chooser chooser, ScheduleNamer namer)
    : backend(std::move(backend)), signature(std::move(signature)),
      namer(std::move(namer)), chooser(std::move(chooser)) {
  this->backend->requireUsable();
  explainMalformed(Error::Code::Internal,
                   concat("the signature of ", this->signature.name),
                   [&] { checkSignature(this->signature); });
}

std::size_t KernelState::Hash::operator()(const Guard &guard) const noexcept {
  std::size_t hash = guard.mayUseWorkspace ? 1 : 0;
  auto add = [&](std::size_t value) {
    constexpr std::size_t kOddMultiplier = 0x9e3779b97f4a7c15;
    hash = hash * kOddMultiplier + value;
  };
  for (const ViewClass &view : guard.views)
    add(8 * view.unitAxis + 4 * view.joins + 2 * view.aligned + view.whole);
  for (const SizeRange &range : guard.ranges)
    add(range.max);
  return hash;
}

Executable *KernelState::load(const Recipe &recipe, bool mayCompile) {
  std::unique_lock lock(mutex);
  Slot &slot = slots[&recipe];
  lock.unlock();
  std::scoped_lock loading(slot.mutex);
  if (slot.executable)
    return slot.executable.get();
  if (std::optional<Variant> variant = recipe(mayCompile)) {
    slot.executable =
        std::make_unique<Executable>(backend, signature, std::move(*variant));
    ++compiled;
  }
  return slot.executable.get();
}

bool KernelState::loadIfCached(const Guard &guard) {
  return shielded([&] {
    return load(*chooser(guard).recipe, /*mayCompile=*/false) != nullptr;
  });
}

Executable &KernelState::executableFor(const Guard &guard,
                                       std::vector<std::int64_t> &slices) {
  // A server may meet new sizes for ever. Choosing again takes microseconds.
  constexpr std::size_t kMostRemembered = 4096;
  std::unique_lock lock(mutex);
  if (auto known = choices.find(guard); known != choices.end()) {
    slices = known->second.slices;
    return *known->second.executable;
  }
  lock.unlock();
  Remembered chosen = shielded([&] {
    Choice choice = chooser(guard);
    return Remembered{load(*choice.recipe, /*mayCompile=*/true),
                      std::move(choice.slices)};
  });
  Executable &executable = *chosen.executable;
  slices = chosen.slices;
  lock.lock();
  if (choices.size() >= kMostRemembered)
    choices.erase(choices.begin());
  choices.emplace(guard, std::move(chosen));
  return executable;
}

Kernel makeKernel(const Device &device, Signature signature, Chooser chooser) {
  return makeKernel(device, std::move(signature), std::move(chooser), nullptr);
}

Kernel makeKernel(const Device &device, Signature signature, Chooser chooser,
                  ScheduleNamer namer) {
  return Handles::make<Kernel>(
      std::make_shared<KernelState>(Handles::impl(device), std::move(signature),
                                    std::move(chooser), std::move(namer)));
}

Kernel makeKernel(const Device &device, Signature signature,
                  Compiler compiler) {
  struct Recipes {
    Compiler compiler;
    std::mutex mutex;
    std::list<std::pair<Guard, Recipe>> byClass;
  };
  auto recipes = std::make_shared<Recipes>();
  recipes->compiler = std::move(compiler);
  Chooser choose = [recipes](const Guard &guard) -> Choice {
    std::scoped_lock lock(recipes->mutex);
    for (const auto &[known, recipe] : recipes->byClass)
      if (known.views == guard.views &&
          known.mayUseWorkspace == guard.mayUseWorkspace)
        return {&recipe};
    Recipe recipe = [&compiler = recipes->compiler, guard](bool mayCompile) {
      return mayCompile ? std::optional(compiler(guard)) : std::nullopt;
    };
    return {&recipes->byClass.emplace_back(guard, std::move(recipe)).second};
  };
  return makeKernel(device, std::move(signature), std::move(choose));
}

const Signature &signatureOf(const Kernel &kernel) {
  return Handles::impl(kernel)->signature;
}

std::size_t compiledVariants(const Kernel &kernel) {
  return Handles::impl(kernel)->compiledVariants();
}

const Variant &variantFor(const Kernel &kernel, List<Input> inputs,
                          List<Tensor> outputs) {
  KernelState &program = *Handles::impl(kernel);
  Call call(program.signature, *program.backend, inputs, outputs);
  return program.executableFor(call.state.guard, call.state.slices).variant;
}

} // namespace runtime

Device Kernel::device() const {
  return runtime::Handles::make<Device>(impl->backend);
}

std::string Kernel::name() const { return impl->signature.name; }

static std::string nameSchedule(const runtime::KernelState &program,
                                const runtime::Guard &guard) {
  return program.namer ? runtime::shielded([&] { return program.namer(guard); })
                       : "";
}

std::string Kernel::schedule(List<Input> inputs, List<Tensor> outputs) const {
  runtime::Call call(impl->signature, *impl->backend, inputs, outputs);
  return call.hasNothingToDo() ? "" : nameSchedule(*impl, call.state.guard);
}

std::string Kernel::schedule() const {
  std::vector<Extents> sizes;
  for (const ParameterInfo &input : inputs()) {
    if (std::ranges::count(input.sizes, -1) > 0)
      runtime::refuse("the schedule of ", name(),
                      " depends on the sizes of input ", sizes.size(),
                      ", so it needs the arguments of a launch");
    sizes.push_back(input.sizes);
  }
  return nameSchedule(*impl, runtime::denseGuard(impl->signature, sizes));
}

void Kernel::prepare(List<Input> inputs, List<Tensor> outputs) const {
  static_cast<void>(workspaceBytes(inputs, outputs));
}

bool prepareIfCached(const Kernel &kernel, List<Input> inputs,
                     List<Tensor> outputs) {
  runtime::KernelState &program = *runtime::Handles::impl(kernel);
  if (runtime::Call call(program.signature, *program.backend, inputs, outputs);
      !call.hasNothingToDo() && !program.loadIfCached(call.state.guard))
    return false;
  kernel.prepare(inputs, outputs);
  return true;
}

std::size_t Kernel::workspaceBytes(List<Input> inputs,
                                   List<Tensor> outputs) const {
  runtime::Call call(impl->signature, *impl->backend, inputs, outputs,
                     runtime::Call::Unchecked{});
  // Callers that bring their own workspace ask before every launch.
  if (const runtime::PreparedLaunch *recent =
          call.state.plans.find(impl, call.state.dispatch.bindings)) {
    call.checkOutputs();
    return recent->workspaceBytes;
  }
  call.checkShapes();
  call.checkOutputs();
  if (call.hasNothingToDo())
    return 0;
  call.classify();
  runtime::Call::State &state = call.state;
  return impl->executableFor(state.guard, state.slices)
      .plan(state.dispatch, state.slices);
}

} // namespace hetero
