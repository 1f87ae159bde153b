#include "runtime/launch/Call.h"

#include "runtime/artifact/SizeChecks.h"
#include "runtime/launch/Classify.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

#include <algorithm>
#include <cmath>

namespace hetero::runtime {
namespace {

/// Set when the thread's spare state is gone: destructors of static objects may
/// still launch.
thread_local bool isThreadEnding = false;

struct Spare {
  ~Spare() { isThreadEnding = true; }
  std::unique_ptr<Call::State> state;
};
thread_local Spare spare;

std::unique_ptr<Call::State> takeState() {
  if (!isThreadEnding && spare.state)
    return std::move(spare.state);
  return std::make_unique<Call::State>();
}

/// The parts of a complex view, along one more axis.
View realViewOf(const View &view) {
  const Layout &layout = view.layout();
  Extents sizes = extentsOfRank(layout.rank() + 1), strides = sizes;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    sizes[axis] = layout.sizes[axis];
    strides[axis] = 2 * layout.strides[axis];
  }
  sizes[layout.rank()] = 2;
  strides[layout.rank()] = 1;
  return {view.storage, Region(view.region.origin(),
                               {storedTypeOf(layout.type), sizes, strides})};
}

/// Like `a tensor of ?x4096xbf16`.
std::string describeParameter(const Parameter &parameter) {
  if (parameter.isScalar)
    return concat("a scalar ", nameOf(parameter.publicType()));
  std::string text = "a tensor of ";
  for (const Size &size :
       std::span(parameter.sizes).first(parameter.publicRank()))
    text += size.isConstant() ? concat(size.constant, "x") : "?x";
  return concat(text, nameOf(parameter.publicType()),
                parameter.takesEitherSign ? " or u8" : "");
}

bool takes(const Parameter &parameter, ElementType type) {
  return type == parameter.publicType() ||
         (parameter.takesEitherSign && type == ElementType::U8);
}

std::optional<std::int64_t> exactInteger(double number) {
  if (std::trunc(number) != number || number < -0x1p63 || number >= 0x1p63)
    return std::nullopt;
  return static_cast<std::int64_t>(number);
}

bool canHold(ElementType type, std::int64_t number) {
  return bytesOf(type) == 8 ||
         loadElement(type, &number) == static_cast<double>(number);
}

} // namespace

Call::Call(const Signature &signature, const Backend &device,
           List<Input> inputs, List<Tensor> outputs, Unchecked)
    : ownedState(takeState()), state(*ownedState), signature(signature),
      device(device) {
  state.views.clear();
  state.dispatch.bindings.clear();
  collect(inputs, outputs);
}

Call::Call(const Signature &signature, const Backend &device,
           List<Input> inputs, List<Tensor> outputs)
    : Call(signature, device, inputs, outputs, Unchecked{}) {
  checkShapes();
  checkOutputs();
  classify();
}

Call::~Call() {
  state.realViews.clear();
  if (!isThreadEnding)
    spare.state = std::move(ownedState);
}

void Call::checkShapes() const {
  for (std::size_t argument = 0; argument < state.views.size(); ++argument)
    checkShape(argument);
}

void Call::checkOutputs() const {
  for (std::size_t argument = signature.inputs.size();
       argument < state.views.size(); ++argument)
    checkOutput(argument);
}

void Call::classify() {
  runtime::classify(signature, state.dispatch.bindings, state.guard);
}

std::string Call::describe(std::size_t argument) const {
  std::size_t inputs = signature.inputs.size();
  return argument < inputs
             ? concat("input ", argument, " of ", signature.name)
             : concat("output ", argument - inputs, " of ", signature.name);
}

bool Call::hasNothingToDo() const {
  return std::ranges::all_of(
      std::span(state.views).subspan(signature.inputs.size()),
      [](const View *view) { return view->region.isEmpty(); });
}

const Parameter &Call::parameterOf(std::size_t argument) const {
  std::size_t inputs = signature.inputs.size();
  return argument < inputs ? signature.inputs[argument]
                           : signature.outputs[argument - inputs];
}

void Call::refuseMismatch(std::size_t argument, std::string_view given,
                          std::string_view detail) const {
  refuse(describe(argument), " must be ",
         describeParameter(parameterOf(argument)), ", but is ", given, detail);
}

void Call::collect(List<Input> inputs, List<Tensor> outputs) {
  bool updatesInputs =
      outputs.empty() &&
      std::ranges::all_of(signature.outputs, [](const Parameter &output) {
        return output.updatedInput >= 0;
      });
  if (inputs.size() != signature.inputs.size() ||
      (outputs.size() != signature.outputs.size() && !updatesInputs))
    refuse(signature.name, " takes ", signature.inputs.size(), " inputs and ",
           signature.outputs.size(), " outputs, but was given ", inputs.size(),
           " and ", outputs.size());

  for (const Input &input : inputs) {
    if (const auto *tensor = std::get_if<Tensor>(&Handles::value(input)))
      addTensor(*Handles::impl(*tensor));
    else
      addScalar(input);
  }
  for (const Tensor &output : outputs)
    addTensor(*Handles::impl(output));
  if (updatesInputs)
    for (const Parameter &output : signature.outputs)
      addStored(*state.views[output.updatedInput]);
  // These may read scalars, so they run even if the launch was prepared before.
  runSizeChecks(signature, sizesIn(state.dispatch.bindings),
                /*withScalars=*/true);
}

void Call::addTensor(const View &view) {
  std::size_t argument = state.views.size();
  const Parameter &parameter = parameterOf(argument);
  const Layout &layout = view.layout();
  if (parameter.isScalar || !takes(parameter, layout.type) ||
      layout.rank() != parameter.publicRank())
    refuseMismatch(argument, concat("a tensor of ", layout.str()));
  addStored(isComplex(layout.type)
                ? state.realViews.emplace_front(realViewOf(view))
                : view);
}

void Call::addStored(const View &view) {
  state.views.push_back(&view);
  state.dispatch.bindings.push_back(view.storage->preview(view, device));
}

void Call::addScalar(const Input &input) {
  std::size_t argument = state.views.size();
  const Parameter &parameter = parameterOf(argument);
  const auto &value = Handles::value(input);
  const auto *whole = std::get_if<std::int64_t>(&value);
  double number = whole ? static_cast<double>(*whole) : std::get<double>(value);
  auto refuseNumber = [&] {
    refuseMismatch(argument,
                   concat("the number ", whole ? std::to_string(*whole)
                                               : std::to_string(number)));
  };
  if (!parameter.isScalar)
    refuseNumber();

  Binding binding{.layout = {.type = parameter.type}};
  if (isFloat(parameter.type))
    storeElement(parameter.type, number, &binding.scalar);
  else if (auto integer = whole ? *whole : exactInteger(number);
           integer && canHold(parameter.publicType(), *integer))
    binding.scalar = *integer;
  else
    refuseNumber();
  state.views.push_back(nullptr);
  state.dispatch.bindings.push_back(binding);
}

void Call::checkShape(std::size_t argument) const {
  const std::vector<Binding> &bindings = state.dispatch.bindings;
  const Layout &layout = bindings[argument].layout;
  const std::vector<Size> &sizes = parameterOf(argument).sizes;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const Size &size = sizes[axis];
    std::int64_t expected = resolve(size, bindings);
    if (layout.sizes[axis] == expected)
      continue;
    std::string detail = concat(": axis ", axis, " must have size ", expected);
    if (size.input >= 0)
      detail += concat(", like axis ", size.axis, " of input ", size.input,
                       " (", bindings[size.input].layout.str(), ")");
    refuseMismatch(argument, concat("a tensor of ", layout.str()), detail);
  }
}

void Call::checkOutput(std::size_t argument) const {
  const View &output = *state.views[argument];
  if (output.storage->isReadOnly && !output.region.isEmpty())
    refuse(describe(argument), " borrows const memory");
  if (output.region.overlapsItself())
    refuse(describe(argument), " overlaps itself: its strides give two of its ",
           output.layout().str(), " elements one address");

  const std::vector<int> &inPlace = parameterOf(argument).inPlaceInputs;
  for (std::size_t other = 0; other < argument; ++other) {
    const View *view = state.views[other];
    if (!view)
      continue;
    bool mayBeSame =
        std::ranges::find(inPlace, static_cast<int>(other)) != inPlace.end();
    if ((mayBeSame && view->region.isSame(output.region)) ||
        !view->region.overlaps(output.region))
      continue;
    refuse(describe(argument), " overlaps ", describe(other),
           mayBeSame ? "; they must be the very same view, or share no element"
                     : "; they must share no element");
  }
}

} // namespace hetero::runtime
