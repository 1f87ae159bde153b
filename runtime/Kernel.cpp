#include "runtime/Call.h"
#include "runtime/Errors.h"
#include "runtime/Handles.h"
#include "runtime/Program.h"

#include <algorithm>

namespace hetero {
namespace runtime {
namespace {

void checkParameter(const Signature &signature, const Parameter &parameter) {
  if (parameter.sizes.size() > Extents::kMaxRank)
    fail(Error::Code::Unsupported, signature.name, " has a tensor of rank ",
         parameter.sizes.size(), "; the limit is ", Extents::kMaxRank);
  auto isInput = [&](int input) {
    return input < std::ssize(signature.inputs);
  };
  auto exists = [&](const Size &size) {
    return size.input < 0 ||
           (isInput(size.input) && size.axis >= 0 &&
            size.axis < std::ssize(signature.inputs[size.input].sizes));
  };
  int updated = parameter.updatedInput;
  if (!std::ranges::all_of(parameter.sizes, exists) || !isInput(updated) ||
      (updated >= 0 && signature.inputs[updated].isScalar))
    fail(Error::Code::Internal, "the signature of ", signature.name,
         " refers to an input that it lacks");
}

} // namespace

Program::Program(std::shared_ptr<Backend> backend, Signature signature,
                 Compiler compiler)
    : backend(std::move(backend)), signature(std::move(signature)),
      compiler(std::move(compiler)) {
  this->backend->requireUsable();
  for (const Parameter &input : this->signature.inputs)
    checkParameter(this->signature, input);
  for (const Parameter &output : this->signature.outputs)
    checkParameter(this->signature, output);
}

Program::Entry &Program::entryFor(const Guard &guard) {
  std::scoped_lock lock(mutex);
  auto found = std::ranges::find(entries, guard, &Entry::guard);
  if (found == entries.end())
    return entries.emplace_front(guard);
  entries.splice(entries.begin(), entries, found);
  return *found;
}

Executable &Program::executableFor(const Guard &guard) {
  Entry &entry = entryFor(guard);
  std::scoped_lock lock(entry.mutex);
  if (!entry.executable) {
    entry.executable = std::make_unique<Executable>(*backend, signature,
                                                    compiler(entry.guard));
    ++compiled;
  }
  return *entry.executable;
}

Kernel makeKernel(const Device &device, Signature signature,
                  Compiler compiler) {
  return Handles::make<Kernel>(std::make_shared<Program>(
      Handles::impl(device), std::move(signature), std::move(compiler)));
}

const Signature &signatureOf(const Kernel &kernel) {
  return Handles::impl(kernel)->signature;
}

std::size_t compiledVariants(const Kernel &kernel) {
  return Handles::impl(kernel)->compiledVariants();
}

const Variant &variantFor(const Kernel &kernel, List<Input> inputs,
                          List<Tensor> outputs) {
  Program &program = *Handles::impl(kernel);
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

std::size_t Kernel::workspaceBytes(List<Input> inputs,
                                   List<Tensor> outputs) const {
  runtime::Call call(impl->signature, *impl->backend, inputs, outputs);
  if (call.hasNothingToDo())
    return 0;
  return impl->executableFor(call.state.guard).plan(call.state.dispatch);
}

} // namespace hetero
