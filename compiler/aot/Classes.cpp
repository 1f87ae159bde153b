// The JIT compiles for the arguments that it meets. Here they must be guessed.
// By default a GPU gets these classes, each with a menu for all sizes:
//
// 1. Aligned arguments, in the eight layouts that left operands, right operands
//    and results make by being row-major or column-major.
// 2. Aligned operands with unaligned column-major results, as a few rows make.
// 3. Unaligned arguments, all row-major or with the right operands transposed.
// 4. Inputs of any layout, which get packed, with either layout of results.
//
// All but the first kind have very short menus. A CPU gains nothing from
// alignment, so it has just the eight layouts.

#include "compiler/aot/Classes.h"

#include "runtime/Internal.h"
#include "runtime/artifact/SizeChecks.h"
#include "runtime/support/Errors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <map>

namespace hetero::aot {
namespace {

using runtime::Guard;
using runtime::Parameter;
using runtime::refuse;
using runtime::Signature;
using runtime::Size;
using runtime::ViewClass;

constexpr int64_t kLarge = 4096;
constexpr int64_t kBatch = 16;
/// Entries of a menu, for the classes that matter most and for the others.
constexpr size_t kShortMenu = 16;
constexpr size_t kShortCpuMenu = 6;
constexpr size_t kVeryShortMenu = 4;
/// Each costs a compilation for every view and target.
constexpr size_t kMaxSamples = 256;

/// A value for each free size, by its input and axis.
using Sample = std::map<std::pair<int, int>, int64_t>;

int64_t valueOf(const Size &size, const Sample &sample) {
  return runtime::evaluateExtent(size, [&](const runtime::SizeOperand &free) {
    return sample.at({free.input, free.axis});
  });
}

Sample squareSample(const Signature &signature, int64_t side) {
  Sample sample;
  for (const Parameter &input : signature.inputs)
    for (const Size &size : input.sizes)
      if (size.input >= 0) {
        bool isBatch =
            size.axis + 2 < std::ssize(signature.inputs[size.input].sizes);
        sample[{size.input, size.axis}] = isBatch ? kBatch : side;
      }
  return sample;
}

/// The free size that a choice names.
std::pair<int, int> freeSizeOf(const Signature &signature,
                               const SizeChoice &choice) {
  if (choice.input >= std::ssize(signature.inputs) ||
      choice.axis >= std::ssize(signature.inputs[choice.input].sizes))
    refuse(signature.name, " has no argument ", choice.input, " with an axis ",
           choice.axis, "; both count from 0");
  const Size &size = signature.inputs[choice.input].sizes[choice.axis];
  if (size.input < 0)
    refuse("axis ", choice.axis, " of argument ", choice.input,
           " has the fixed size ", size.constant);
  return {size.input, size.axis};
}

std::vector<Sample> chosenSamples(const Signature &signature,
                                  const std::vector<SizeChoice> &choices) {
  // Two axes that must be equal name one size.
  std::map<std::pair<int, int>, std::vector<int64_t>> lists;
  for (const SizeChoice &choice : choices)
    llvm::append_range(lists[freeSizeOf(signature, choice)], choice.values);
  std::vector<Sample> samples{squareSample(signature, kLarge)};
  for (const auto &[size, values] : lists) {
    if (samples.size() * values.size() > kMaxSamples)
      refuse("the sizes make ", samples.size() * values.size(),
             " combinations or more; the limit is ", kMaxSamples);
    for (Sample sample : std::exchange(samples, {}))
      for (int64_t value : values) {
        sample[size] = value;
        samples.push_back(sample);
      }
  }
  return samples;
}

/// Which arguments, inputs first, a text such as `nt` transposes.
std::vector<bool> readViews(const Signature &signature,
                            const std::string &letters) {
  std::vector<bool> isTransposed;
  size_t matrices = 0;
  for (const Parameter &parameter :
       llvm::concat<const Parameter>(signature.inputs, signature.outputs)) {
    bool isMatrix = parameter.sizes.size() >= 2;
    bool hasLetter = isMatrix && matrices < letters.size();
    isTransposed.push_back(hasLetter
                               ? letters[matrices] == 't'
                               : parameter.updatedInput >= 0 &&
                                     isTransposed[parameter.updatedInput]);
    matrices += isMatrix;
  }
  if (letters.empty() || letters.size() > std::max<size_t>(matrices, 1) ||
      letters.find_first_not_of("nt") != std::string::npos)
    refuse("the views '", letters, "' must be the letters n and t: at most ",
           matrices, ", one for each matrix that ", signature.name,
           " takes or returns");
  return isTransposed;
}

/// The guard that a launch has for dense arguments of these sizes.
Guard guardOf(const Signature &signature, const Sample &sample,
              const std::vector<bool> &isTransposed) {
  std::vector<Extents> inputSizes;
  inputSizes.reserve(signature.inputs.size());
  for (const Parameter &input : signature.inputs) {
    auto sizes = llvm::map_to_vector(
        input.sizes, [&](const Size &size) { return valueOf(size, sample); });
    inputSizes.emplace_back(std::span<const int64_t>(sizes));
  }
  Guard guard = runtime::denseGuard(signature, inputSizes);
  for (auto [view, parameter, transposes] : llvm::zip(
           guard.views,
           llvm::concat<const Parameter>(signature.inputs, signature.outputs),
           isTransposed)) {
    if (!transposes)
      continue;
    // One row lies in memory the same way, transposed or not.
    int axis = static_cast<int>(parameter.sizes.size()) - 2;
    int64_t rows = valueOf(parameter.sizes[axis], sample);
    bool isWhole =
        rows * runtime::bytesOf(parameter.type) % runtime::kVectorBytes == 0;
    if (rows > 1)
      view = {axis, isWhole, isWhole};
  }
  return guard;
}

/// Which arguments are column-major, if these three groups are. Inputs that are
/// no operands, such as a residual, lie like the results.
std::vector<bool> layoutOf(const Signature &signature,
                           const std::vector<OperandUse> &uses, bool left,
                           bool right, bool results) {
  std::vector<bool> isTransposed;
  for (auto [parameter, use] : llvm::zip_equal(
           llvm::concat<const Parameter>(signature.inputs, signature.outputs),
           uses))
    isTransposed.push_back(parameter.sizes.size() >= 2 &&
                           (parameter.updatedInput >= 0
                                ? isTransposed[parameter.updatedInput]
                            : use == OperandUse::Left  ? left
                            : use == OperandUse::Right ? right
                                                       : results));
  return isTransposed;
}

Guard misaligned(Guard guard) {
  for (ViewClass &view : guard.views)
    view.aligned = view.whole = false;
  return guard;
}

class ClassList {
public:
  ClassList(const Signature &signature, const std::vector<OperandUse> &uses,
            const AotRequest &request, bool profitsFromAlignment)
      : signature(signature), uses(uses), isForGpu(profitsFromAlignment),
        isSpread(request.sizes.empty()),
        samples(chosenSamples(signature, request.sizes)) {}

  /// With the alignment that dense arguments have at each sample.
  void addAligned(const std::vector<bool> &layout, bool isRequested) {
    size_t entries = !isSpread ? 0 : isForGpu ? kShortMenu : kShortCpuMenu;
    add(layout, entries, isRequested,
        [&](Guard &guard) { guard = isForGpu ? guard : misaligned(guard); });
  }

  void addUnaligned(const std::vector<bool> &layout) {
    add(layout, kVeryShortMenu, false,
        [](Guard &guard) { guard = misaligned(guard); });
  }

  void addAlignedOperands(const std::vector<bool> &layout) {
    add(layout, kVeryShortMenu, false, [&](Guard &guard) {
      for (auto [view, use] : llvm::zip_equal(guard.views, uses))
        if (use == OperandUse::Other)
          view.aligned = view.whole = false;
    });
  }

  /// A GPU reads a layout that nobody foresaw many times faster once it is
  /// packed.
  void addPacking(const std::vector<bool> &layout) {
    size_t before = classes.size();
    add(layout, kVeryShortMenu, false, [&](Guard &guard) {
      guard = misaligned(guard);
      std::fill_n(guard.views.begin(), signature.inputs.size(), ViewClass{});
    });
    for (ArgumentClass &added : llvm::drop_begin(classes, before))
      added.isFast = false;
  }

  /// Those that claim more come first, or they would never run.
  std::vector<ArgumentClass> inOrder() {
    std::multimap<int, ArgumentClass, std::greater<>> byClaims;
    for (const ArgumentClass &each : classes) {
      int claims = 0;
      for (const ViewClass &view : each.guard.views)
        claims += (view.unitAxis >= 0) + view.aligned + view.whole + view.joins;
      byClaims.emplace(claims, each);
    }
    auto sorted = llvm::make_second_range(byClaims);
    return {sorted.begin(), sorted.end()};
  }

private:
  void add(const std::vector<bool> &layout, size_t entries, bool isRequested,
           llvm::function_ref<void(Guard &)> weaken) {
    for (const Sample &sample : samples) {
      Guard guard = guardOf(signature, sample, layout);
      weaken(guard);
      auto known = llvm::find_if(classes, [&](const ArgumentClass &each) {
        return each.guard.views == guard.views;
      });
      ArgumentClass &added =
          known != classes.end()
              ? *known
              : classes.emplace_back(ArgumentClass{
                    guard, {.mostEntries = entries}, isRequested});
      if (!isSpread)
        added.menu.samples.push_back(runtime::freeSizesOf(guard));
    }
  }

  const Signature &signature;
  const std::vector<OperandUse> &uses;
  bool isForGpu, isSpread;
  std::vector<Sample> samples;
  std::vector<ArgumentClass> classes;
};

} // namespace

std::vector<ArgumentClass> chooseClasses(const Signature &signature,
                                         const std::vector<OperandUse> &uses,
                                         const AotRequest &request,
                                         bool profitsFromAlignment) {
  ClassList list(signature, uses, request, profitsFromAlignment);
  for (const std::string &letters : request.views)
    list.addAligned(readViews(signature, letters), /*isRequested=*/true);
  for (const std::string &letters : request.views)
    list.addUnaligned(readViews(signature, letters));
  if (!request.views.empty())
    return list.inOrder();

  auto layout = [&](bool left, bool right, bool results) {
    return layoutOf(signature, uses, left, right, results);
  };
  for (bool results : {false, true})
    for (bool left : {false, true})
      for (bool right : {false, true})
        list.addAligned(layout(left, right, results), !left && !results);
  if (profitsFromAlignment)
    for (bool isTransposed : {false, true}) {
      list.addAlignedOperands(layout(false, isTransposed, true));
      list.addUnaligned(layout(false, isTransposed, false));
      list.addPacking(layout(false, false, isTransposed));
    }
  return list.inOrder();
}

ArgumentClass generalClass(const Signature &signature) {
  // Small tiles lose less on a large product than large ones on a small one.
  constexpr int64_t side = 1024;
  Guard guard = guardOf(signature, squareSample(signature, side), {});
  std::ranges::fill(guard.views, ViewClass{});
  guard.mayUseWorkspace = false;
  return {guard, {.samples = {runtime::freeSizesOf(guard)}}};
}

} // namespace hetero::aot
