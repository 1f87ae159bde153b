#include "runtime/launch/Classify.h"

#include "runtime/Internal.h"
#include "runtime/launch/BufferViews.h"
#include "runtime/launch/Executable.h"
#include "runtime/support/Errors.h"

namespace hetero::runtime {
namespace {

/// TMA's limit on a stride, from `cuTensorMapEncodeTiled`.
constexpr std::int64_t kStrideLimit = std::int64_t{1} << 40;

int unitAxisOf(const Layout &layout) {
  int last = static_cast<int>(layout.rank()) - 1;
  for (int axis = last; axis >= 0; --axis)
    if (layout.sizes[axis] > 1 && layout.strides[axis] == 1)
      return axis;
  // A matrix axis of size 1 can pass for contiguous. That puts one row of a
  // column-major matrix in the class of two.
  for (int axis = last; axis >= std::max(last - 1, 0); --axis)
    if (layout.sizes[axis] <= 1)
      return axis;
  return -1;
}

bool isWholeVectors(const Layout &layout, int axis) {
  return layout.sizes[axis] * layout.width() % kVectorBytes == 0;
}

/// With column-major operands the number of rows decides alignment, and at
/// another multiple for each element width: a sweep over M would meet three
/// classes. So a column-major output claims no more alignment than an input
/// with the same number of rows, if those do not fill whole vectors.
void coarsenOutput(const Signature &signature,
                   std::span<const Binding> arguments, std::size_t output,
                   Guard &guard) {
  const Parameter &parameter = signature.outputs[output];
  ViewClass &view = guard.views[signature.inputs.size() + output];
  if (!view.whole ||
      view.unitAxis + 1 == static_cast<int>(parameter.sizes.size()))
    return;
  const Size &rows = parameter.sizes[view.unitAxis];
  if (rows.input < 0 || guard.views[rows.input].unitAxis != rows.axis ||
      isWholeVectors(arguments[rows.input].layout, rows.axis))
    return;
  view.aligned = guard.views[rows.input].aligned;
  view.whole = false;
}

} // namespace

ViewClass classifyView(const Layout &layout, std::int64_t address) {
  ViewClass view{.unitAxis = unitAxisOf(layout)};
  if (view.unitAxis < 0 || address % kVectorBytes != 0)
    return view;
  for (int axis = 0; axis < static_cast<int>(layout.rank()); ++axis) {
    std::int64_t bytes = layout.strides[axis] * layout.width();
    if (axis != view.unitAxis && layout.sizes[axis] > 1 &&
        (bytes < 0 || bytes >= kStrideLimit || bytes % kVectorBytes != 0))
      return view;
  }
  view.aligned = true;
  view.whole = isWholeVectors(layout, view.unitAxis);
  return view;
}

void classify(const Signature &signature, std::span<Binding> arguments,
              Guard &guard) {
  guard.views.clear();
  guard.ranges.clear();
  guard.mayUseWorkspace = true;
  for (Binding &binding : arguments) {
    Layout &layout = binding.layout;
    ViewClass view = classifyView(layout, binding.offset);
    for (int axis = 0; axis < static_cast<int>(layout.rank()); ++axis)
      if (layout.sizes[axis] <= 1)
        layout.strides[axis] = axis == view.unitAxis ? 1 : 0;
    std::size_t index = guard.views.size(), inputs = signature.inputs.size();
    int joined = index < inputs ? signature.inputs[index].joinedAxes
                                : signature.outputs[index - inputs].joinedAxes;
    view.joins = joined != 0 && axesAreNested(layout, joined, view.unitAxis);
    guard.views.push_back(view);
  }
  for (std::size_t output = 0; output < signature.outputs.size(); ++output)
    coarsenOutput(signature, arguments, output, guard);

  for (int input = 0; input < std::ssize(signature.inputs); ++input) {
    const std::vector<Size> &sizes = signature.inputs[input].sizes;
    for (int axis = 0; axis < std::ssize(sizes); ++axis)
      if (sizes[axis].input == input && sizes[axis].axis == axis) {
        std::int64_t size = arguments[input].layout.sizes[axis];
        guard.ranges.push_back({input, axis, size, size});
      }
  }
}

Guard denseGuard(const Signature &signature, List<Extents> inputSizes) {
  if (inputSizes.size() != signature.inputs.size())
    refuse(signature.name, " takes ", signature.inputs.size(),
           " inputs, but sizes were given for ", inputSizes.size());
  std::vector<Binding> arguments;
  for (const Parameter &input : signature.inputs) {
    const Extents &sizes = inputSizes[arguments.size()];
    if (sizes.size() != input.sizes.size())
      refuse("input ", arguments.size(), " of ", signature.name, " has rank ",
             input.sizes.size(), ", not ", sizes.size());
    arguments.push_back({Layout::checked(input.type, sizes)});
  }
  for (const Parameter &output : signature.outputs) {
    Extents sizes = extentsOfRank(output.sizes.size());
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
      sizes[axis] = resolve(output.sizes[axis], arguments);
    arguments.push_back({Layout::checked(output.type, sizes)});
  }
  Guard guard;
  classify(signature, arguments, guard);
  return guard;
}

} // namespace hetero::runtime
