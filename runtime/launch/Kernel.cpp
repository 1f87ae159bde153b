#include "hetero/Cache.h"
#include "runtime/artifact/Validate.h"
#include "runtime/launch/Call.h"
#include "runtime/launch/KernelState.h"
#include "runtime/support/Handles.h"
#include "runtime/support/Shield.h"

#include <algorithm>

namespace hetero {
namespace runtime {

KernelState::KernelState(std::shared_ptr<Backend> backend, Signature signature,
                         Provider provider, CacheLookup isCached)
    : backend(std::move(backend)), signature(std::move(signature)),
      provider(std::move(provider)), isCached(std::move(isCached)) {
  this->backend->requireUsable();
  explainMalformed(Error::Code::Internal,
                   concat("the signature of ", this->signature.name),
                   [&] { checkSignature(this->signature); });
}

KernelState::Entry &KernelState::entryFor(const Guard &guard) {
  std::scoped_lock lock(mutex);
  auto found = std::ranges::find(entries, guard, &Entry::guard);
  if (found == entries.end())
    return entries.emplace_front(guard);
  entries.splice(entries.begin(), entries, found);
  return *found;
}

Executable &KernelState::executableFor(const Guard &guard) {
  Entry &entry = entryFor(guard);
  DelayForks delay;
  std::scoped_lock lock(entry.mutex);
  if (!entry.executable) {
    entry.executable = shielded([&] { return provider(*this, entry.guard); });
    ++compiled;
  }
  return *entry.executable;
}

bool KernelState::needsCompiler(const Guard &guard) {
  Entry &entry = entryFor(guard);
  return isCached && shielded([&] {
           std::scoped_lock lock(entry.mutex);
           return !entry.executable && !isCached(guard);
         });
}

Kernel makeKernel(const Device &device, Signature signature, Compiler compiler,
                  CacheLookup isCached) {
  auto compile = [compiler = std::move(compiler)](const KernelState &program,
                                                  const Guard &guard) {
    return std::make_shared<Executable>(program.backend, program.signature,
                                        compiler(guard));
  };
  return Handles::make<Kernel>(
      std::make_shared<KernelState>(Handles::impl(device), std::move(signature),
                                    std::move(compile), std::move(isCached)));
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
  return program.executableFor(call.state.guard).variant;
}

} // namespace runtime

Device Kernel::device() const {
  return runtime::Handles::make<Device>(impl->backend);
}

void Kernel::prepare(List<Input> inputs, List<Tensor> outputs) const {
  static_cast<void>(workspaceBytes(inputs, outputs));
}

bool prepareIfCached(const Kernel &kernel, List<Input> inputs,
                     List<Tensor> outputs) {
  runtime::KernelState &program = *runtime::Handles::impl(kernel);
  if (runtime::Call call(program.signature, *program.backend, inputs, outputs);
      !call.hasNothingToDo() && program.needsCompiler(call.state.guard))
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
  return impl->executableFor(call.state.guard).plan(call.state.dispatch);
}

} // namespace hetero
