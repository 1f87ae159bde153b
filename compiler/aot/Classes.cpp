// The JIT compiles for the arguments that it meets. Here they must be guessed,
// so each class is built round a *sample*, and then takes all smaller sizes
// too. For `?x4096` times a weight, with samples of 8, 512 and 4096 rows:
//
//   aligned:    up to 8 rows, up to 512, any number
//   unaligned:  the same, from fewer samples
//
// and so again for each combination of views.

#include "compiler/aot/Classes.h"

#include "runtime/Internal.h"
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
/// Rows that meet a large weight, as when a model decodes a few tokens.
constexpr std::array<int64_t, 4> kFewRows{8, 32, 128, 512};
constexpr std::array<int64_t, 4> kSquares{128, 512, 1024, kLarge};
/// So many of the smallest samples, and the largest, also come misaligned.
constexpr size_t kSmallMisaligned = 3;
/// Each costs a compilation for every view and target.
constexpr size_t kMaxSamples = 256;

/// A value for each free size, by its input and axis.
using Sample = std::map<std::pair<int, int>, int64_t>;

int64_t valueOf(const Size &size, const Sample &sample) {
  return size.input < 0 ? size.constant : sample.at({size.input, size.axis});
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

std::vector<Sample> usualSamples(const Signature &signature) {
  std::vector<Sample> samples;
  auto addThin = [&](const Size &size, int64_t value) {
    if (size.input >= 0)
      samples.emplace_back(
          squareSample(signature, kLarge))[{size.input, size.axis}] = value;
  };
  if (auto result = llvm::find_if(
          signature.outputs,
          [](const Parameter &output) { return output.sizes.size() >= 2; });
      result != signature.outputs.end()) {
    for (int64_t rows : kFewRows)
      addThin(result->sizes.rbegin()[1], rows);
    // One column counts as column-major, so no other class would take it.
    addThin(result->sizes.back(), 1);
  }
  for (int64_t side : kSquares)
    samples.push_back(squareSample(signature, side));
  return samples;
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

/// Smallest first, so that no sample hides one that it contains.
void sortByVolume(std::vector<Sample> &samples) {
  std::ranges::sort(samples, {}, [](const Sample &sample) {
    double volume = 1;
    for (int64_t value : llvm::make_second_range(sample))
      volume *= static_cast<double>(std::max<int64_t>(value, 1));
    return std::pair(volume, sample);
  });
  samples.erase(llvm::unique(samples), samples.end());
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

Guard misaligned(Guard guard) {
  for (ViewClass &view : guard.views)
    view = {.unitAxis = view.unitAxis};
  return guard;
}

/// A sample takes all smaller sizes. The largest along an axis also takes all
/// that is larger, and the last takes what is left.
std::vector<runtime::SizeRange> rangesOf(llvm::ArrayRef<Guard> samples,
                                         size_t which) {
  std::vector<runtime::SizeRange> ranges = samples[which].ranges;
  for (size_t index = 0; index < ranges.size(); ++index) {
    runtime::SizeRange &range = ranges[index];
    bool isLargest = llvm::none_of(samples, [&](const Guard &other) {
      return other.ranges[index].max > range.max;
    });
    range.min = 0;
    if (isLargest || which + 1 == samples.size())
      range.max = runtime::kMaxSize;
  }
  return ranges;
}

/// Classes, in groups that have the same views.
class ViewGroups {
public:
  void add(const ArgumentClass &next) {
    auto group = llvm::find_if(groups, [&](const auto &group) {
      return group.front().sample.views == next.sample.views;
    });
    if (group == groups.end())
      groups.push_back({next});
    else if (llvm::none_of(*group, [&](const ArgumentClass &earlier) {
               return earlier.covers(next);
             }))
      group->push_back(next);
  }

  /// Those that claim more come first, or they would never run.
  std::vector<ArgumentClass> inOrder() {
    std::ranges::sort(groups, std::greater(), [](const auto &group) {
      int claims = 0;
      for (const ViewClass &view : group.front().sample.views)
        claims += view.aligned + view.whole;
      return claims;
    });
    std::vector<ArgumentClass> classes;
    for (const std::vector<ArgumentClass> &group : groups)
      llvm::append_range(classes, group);
    return classes;
  }

private:
  std::vector<std::vector<ArgumentClass>> groups;
};

} // namespace

bool ArgumentClass::covers(const ArgumentClass &other) const {
  return sample.views == other.sample.views &&
         std::ranges::equal(ranges, other.ranges, std::greater_equal(),
                            &runtime::SizeRange::max, &runtime::SizeRange::max);
}

std::vector<ArgumentClass> chooseClasses(const Signature &signature,
                                         const std::vector<SizeChoice> &sizes,
                                         const std::vector<std::string> &views,
                                         bool profitsFromAlignment) {
  std::vector<Sample> samples =
      sizes.empty() ? usualSamples(signature) : chosenSamples(signature, sizes);
  sortByVolume(samples);
  ViewGroups groups;
  for (const std::string &letters : views) {
    std::vector<bool> isTransposed = readViews(signature, letters);
    auto guards = llvm::map_to_vector<0>(samples, [&](const Sample &sample) {
      return guardOf(signature, sample, isTransposed);
    });
    for (auto [index, guard] : llvm::enumerate(guards)) {
      std::vector<runtime::SizeRange> ranges = rangesOf(guards, index);
      groups.add({profitsFromAlignment ? guard : misaligned(guard), ranges});
      if (index < kSmallMisaligned || index + 1 == guards.size())
        groups.add({misaligned(guard), ranges, /*isRequested=*/false});
    }
  }
  return groups.inOrder();
}

ArgumentClass packingClass(const Signature &signature) {
  std::vector<bool> isTransposed = readViews(signature, "n");
  Guard guard = misaligned(
      guardOf(signature, squareSample(signature, kLarge), isTransposed));
  std::fill_n(guard.views.begin(), signature.inputs.size(), ViewClass{});
  return {guard};
}

ArgumentClass generalClass(const Signature &signature) {
  // Small tiles lose less on a large product than large ones on a small one.
  constexpr int64_t side = 1024;
  Guard guard = guardOf(signature, squareSample(signature, side), {});
  std::ranges::fill(guard.views, ViewClass{});
  guard.mayUseWorkspace = false;
  return {guard};
}

} // namespace hetero::aot
