// The public entry points. Tuning runs on arguments of its own, which are laid
// out like the caller's.

#include "hetero/Tune.h"

#include "explore/tune/Tuner.h"
#include "explore/workload/Arguments.h"
#include "hetero/ProgramBuilder.h"
#include "runtime/Internal.h"
#include "runtime/artifact/SizeChecks.h"
#include "runtime/support/Handles.h"
#include "runtime/support/Shield.h"

#include "llvm/Support/MathExtras.h"

namespace hetero {
namespace {

/// An operand of these sizes whose axes and alignment are those of `view`.
explore::ArrayShape operandLike(ElementType type, const reference::Sizes &sizes,
                                runtime::ViewClass view) {
  if (sizes.empty())
    return {type, sizes};
  reference::Sizes strides(sizes.size(), 1);
  int64_t span = 1;
  if (view.unitAxis >= 0) {
    int64_t lanes = runtime::kVectorBytes / runtime::bytesOf(type);
    span = sizes[view.unitAxis];
    span = view.aligned ? llvm::divideCeilSigned(span, lanes) * lanes : span;
  }
  for (int axis = static_cast<int>(sizes.size()) - 1; axis >= 0; --axis)
    if (axis != view.unitAxis)
      strides[axis] = std::exchange(span, span * sizes[axis]);
  return {.type = type, .sizes = {span}, .view = {{sizes, strides}}};
}

reference::Array toArray(ElementType type, const Input &number) {
  reference::Array array(type, {});
  const auto &value = runtime::Handles::value(number);
  const auto *whole = std::get_if<int64_t>(&value);
  double real = whole ? static_cast<double>(*whole) : std::get<double>(value);
  if (runtime::isFloat(type))
    array.store(0, std::array{real});
  else
    array.store(0, std::array{whole ? *whole : static_cast<int64_t>(real)});
  return array;
}

explore::Workload workloadLike(const compiler::Program &program,
                               List<Input> inputs,
                               const runtime::Guard &guard) {
  auto tensorOf = [&](size_t input) {
    return std::get_if<Tensor>(&runtime::Handles::value(inputs[input]));
  };
  const runtime::ViewClass *view = guard.views.data();
  auto next = [&](const runtime::Parameter &parameter) {
    reference::Sizes sizes;
    for (const runtime::Size &size : parameter.sizes)
      sizes.push_back(
          runtime::evaluateExtent(size, [&](const runtime::SizeOperand &free) {
            return tensorOf(free.input)->sizes()[free.axis];
          }));
    return operandLike(parameter.type, sizes, *view++);
  };
  explore::Workload workload{program, {}, {}};
  for (const runtime::Parameter &input : program.signature().inputs)
    workload.inputs.push_back(next(input));
  for (const runtime::Parameter &output : program.signature().outputs) {
    workload.outputs.push_back(next(output));
    if (output.updatedInput >= 0)
      workload.outputs.back() = workload.inputs[output.updatedInput];
  }
  // The caller's numbers stay, since a beta of 0 saves reading a matrix.
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!tensorOf(i))
      workload.givenInputs.emplace(i,
                                   toArray(workload.inputs[i].type, inputs[i]));
  return workload;
}

TuneResult tuneProgram(const Device &device, const compiler::Program &program,
                       List<Input> inputs, List<Tensor> outputs,
                       const TuneOptions &options) {
  if (!options.jit.pipeline.empty())
    throw Error(Error::Code::InvalidArgument,
                "cannot tune with a pipeline: records are for the usual one");
  runtime::Guard guard =
      explore::guardOf(device, program.signature(), inputs, outputs);
  if (const compiler::Program *wider = program.widerFor(guard))
    return tuneProgram(device, *wider, inputs, outputs, options);
  if (auto fixed = program.headSizesIn(guard); !fixed.empty())
    return tuneProgram(device, program.withSizes(fixed), inputs, outputs,
                       options);
  auto report = [&](const TuneResult &progress, const std::string &) {
    return !options.onProgress || options.onProgress(progress);
  };
  return explore::tuneWorkload(workloadLike(program, inputs, guard), guard,
                               device,
                               {.seconds = options.seconds,
                                .start = options.jit.schedule,
                                .onProgress = report,
                                .onWarning = options.jit.onWarning})
      .found;
}

} // namespace

TuneResult tune(const Device &device, std::string_view mlir, List<Input> inputs,
                List<Tensor> outputs, const TuneOptions &options) {
  return runtime::withDefaultThreadState([&] {
    return tuneProgram(device,
                       compiler::Program::parse(mlir, options.jit.sourceName,
                                                options.jit.entry),
                       inputs, outputs, options);
  });
}

TuneResult tune(const Device &device, const ProgramBuilder &program,
                List<Input> inputs, List<Tensor> outputs,
                const TuneOptions &options) {
  return runtime::withDefaultThreadState([&] {
    return tuneProgram(device, compiler::Program::build(program), inputs,
                       outputs, options);
  });
}

TuneResult tune(const Device &device, const Gemm &gemm, List<Input> inputs,
                List<Tensor> outputs, const TuneOptions &options) {
  return runtime::withDefaultThreadState([&] {
    return tuneProgram(device, compiler::Program::describe(gemm), inputs,
                       outputs, options);
  });
}

} // namespace hetero
