#include "runtime/artifact/Validate.h"

#include "hetero/Tensor.h"
#include "runtime/artifact/SizeChecks.h"
#include "runtime/support/Elements.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

// Far beyond any device, whose own limits apply later. They keep the runtime's
// arithmetic clear of overflow.
constexpr std::int64_t kMaxThreads = 1 << 16;
constexpr std::int64_t kMaxCluster = 1 << 8;
constexpr std::int64_t kMaxResident = 1 << 16;
constexpr std::int64_t kMaxSlices = 1 << 16;
constexpr std::int64_t kMaxSharedBytes = 1 << 30;
constexpr std::int64_t kMaxTile = std::int64_t{1} << 40;

// From `cuTensorMapEncodeTiled`.
constexpr std::int64_t kMaxMapRank = 5;
constexpr std::int64_t kMaxBox = 256;

void requireIndex(std::string_view what, int index, std::size_t count) {
  if (index < 0 || static_cast<std::size_t>(index) >= count)
    refuseMalformed(what, " is ", index, ", but there are ", count);
}

template <typename Enum>
void requireKnown(std::string_view what, Enum value, Enum last) {
  requireWithin(what, static_cast<int>(value), 0, static_cast<int>(last));
}

/// Checks each item, and says which one fails.
void checkEach(std::string_view noun, const auto &items, auto &&check) {
  for (std::size_t index = 0; index < items.size(); ++index) {
    try {
      check(items[index]);
    } catch (const Error &error) {
      refuseMalformed(noun, " ", index, ": ", error.what());
    }
  }
}

/// For a parameter, a constant or a temporary.
void checkTypeAndRank(const auto &tensor) {
  requireKnown("the element type", tensor.type, ElementType::I64);
  requireWithin("the rank", std::ssize(tensor.sizes), 0, Extents::kMaxRank);
}

void checkInputAxis(const Signature &signature, int input, int axis) {
  requireIndex("the input of a size", input, signature.inputs.size());
  requireIndex("the axis of a size", axis,
               signature.inputs[input].sizes.size());
}

/// For a step or an offset, which may be any number.
void checkNumber(const Signature &signature, const Size &size) {
  if (size.input >= 0)
    checkInputAxis(signature, size.input, size.axis);
  if (!size.formula.empty() &&
      (size.input >= 0 || !isWellFormed(size.formula, signature, 1)))
    refuseMalformed("a formula does not give one size from the inputs");
}

void checkSize(const Signature &signature, const Size &size) {
  checkNumber(signature, size);
  if (size.isConstant())
    requireWithin("a size", size.constant, 0, kMaxSize);
}

void checkParameter(const Signature &signature, const Parameter &parameter) {
  checkTypeAndRank(parameter);
  if (parameter.isScalar && !parameter.sizes.empty())
    refuseMalformed("a scalar has sizes");
  for (const Size &size : parameter.sizes) {
    checkSize(signature, size);
    if (readsScalar(size.formula))
      refuseMalformed("its size depends on a scalar");
  }
  if (parameter.declaredType > static_cast<int>(ElementType::C128) ||
      storedTypeOf(parameter.publicType()) != parameter.type)
    refuseMalformed("its declared type is not stored as its type");
  if (isComplex(parameter.publicType()) &&
      (parameter.sizes.empty() || parameter.sizes.back() != Size{2}))
    refuseMalformed("it is complex, but its last size is not 2");
  if (parameter.takesEitherSign && parameter.type != ElementType::I8)
    refuseMalformed("it takes either sign, but its type is not i8");
  for (const SizeCheck &check : parameter.sizeChecks)
    if (!isWellFormed(check, signature, 2))
      refuseMalformed("a size check does not give two sizes of the inputs");
  for (int input : parameter.inPlaceInputs)
    requireIndex("an in-place input", input, signature.inputs.size());
  if (parameter.updatedInput < 0)
    return;
  requireIndex("the updated input", parameter.updatedInput,
               signature.inputs.size());
  if (signature.inputs[parameter.updatedInput].isScalar)
    refuseMalformed("the updated input is a scalar");
}

void checkGuard(const Signature &signature, const Guard &guard) {
  std::size_t arguments = signature.inputs.size() + signature.outputs.size();
  if (guard.views.size() != arguments)
    refuseMalformed("the guard has ", guard.views.size(), " views for ",
                    arguments, " arguments");
  auto view = guard.views.begin();
  for (const auto *parameters : {&signature.inputs, &signature.outputs})
    for (const Parameter &parameter : *parameters)
      requireWithin("the unit axis of a view", (view++)->unitAxis, -1,
                    std::ssize(parameter.sizes) - 1);
  checkEach("range", guard.ranges, [&](const SizeRange &range) {
    checkInputAxis(signature, range.input, range.axis);
    requireWithin("the start", range.min, 0, kMaxSize);
    requireWithin("the end", range.max, range.min, kMaxSize);
  });
}

class CodeChecker {
public:
  CodeChecker(const Signature &signature, const Variant &variant,
              std::span<const std::size_t> dataBytes)
      : signature(signature), variant(variant), dataBytes(dataBytes) {
    for (const auto *parameters : {&signature.inputs, &signature.outputs})
      for (const Parameter &parameter : *parameters)
        buffers.push_back({parameter.sizes.size(), parameter.isScalar});
    for (const Constant &constant : variant.constants)
      buffers.push_back({constant.sizes.size()});
    for (const Temporary &temporary : variant.temporaries)
      buffers.push_back({temporary.sizes.size()});
    firstView = buffers.size();
    for (const BufferView &view : variant.views)
      buffers.push_back({view.axes.size()});
  }

  void run() {
    auto each = [&](const auto &item) { check(item); };
    checkEach("image", variant.images, each);
    checkEach("constant", variant.constants, each);
    checkEach("temporary", variant.temporaries, each);
    checkEach("view", variant.views, each);
    checkEach("assertion", variant.assertions, each);
    checkEach("launch", variant.launches, each);
    checkEach("estimate", variant.estimates, each);
  }

private:
  struct Shape {
    std::size_t rank = 0;
    bool isScalar = false;
  };

  /// Its other numbers affect only which variant runs, whatever they are.
  static void check(const cost::Estimate &estimate) {
    requireWithin("the number of slices", estimate.mostSlices, 1, kMaxSlices);
    const auto &[batch, m, n, k] = estimate.shape;
    auto checkFormula = [](const cost::SizeOrigin &size) {
      if (!size.formula.empty() && cost::countResults(size.formula) != 1)
        refuseMalformed("a formula does not give one size");
    };
    std::ranges::for_each(batch, checkFormula);
    for (const cost::SizeOrigin *size : {&m, &n, &k})
      checkFormula(*size);
  }

  static void check(const Image &image) {
    requireKnown("the format", image.format, Image::Format::Object);
  }

  void check(const Constant &constant) {
    checkTypeAndRank(constant);
    std::size_t given = constant.bytes.size();
    if (constant.data >= 0) {
      // With one use for each, a variant needs no more memory than its file.
      std::int64_t entries = std::ssize(dataBytes);
      requireWithin("the data index", constant.data, 0, entries - 1);
      isDataUsed.resize(entries);
      if (isDataUsed[constant.data])
        refuseMalformed("an earlier constant has the same data");
      isDataUsed[constant.data] = true;
      given = dataBytes[constant.data];
    }
    // Sizes are exact in a double for as long as they could match.
    auto bytes = static_cast<double>(bytesOf(constant.type));
    for (std::int64_t size : constant.sizes) {
      requireWithin("a size", size, 0, kMaxSize);
      bytes *= static_cast<double>(size);
    }
    if (bytes != static_cast<double>(given))
      refuseMalformed("its ", given, " bytes do not match its sizes");
  }

  void check(const Temporary &temporary) const {
    checkTypeAndRank(temporary);
    for (const Size &size : temporary.sizes)
      checkSize(signature, size);
    if (!temporary.sizes.empty())
      requireIndex("the unit axis", temporary.unitAxis, temporary.sizes.size());
    requireIndex("the slot", temporary.slot, variant.temporaries.size());
  }

  void check(const ElementAssertion &assertion) const {
    requireIndex("the temporary", assertion.temporary,
                 variant.temporaries.size());
    const Temporary &code = variant.temporaries[assertion.temporary];
    if (code.type != ElementType::I32 || !code.sizes.empty() ||
        assertion.messages.empty())
      refuseMalformed("it needs one i32 and a message");
  }

  void check(const BufferView &view) const {
    requireIndex("the buffer", view.buffer, firstView);
    const Shape &buffer = buffers[view.buffer];
    if (buffer.isScalar || view.offsets.size() != buffer.rank)
      refuseMalformed("its offsets do not suit buffer ", view.buffer);
    requireWithin("the rank", std::ssize(view.axes), 0, Extents::kMaxRank);
    for (const BufferView::Axis &axis : view.axes) {
      checkSize(signature, axis.size);
      requireWithin("the buffer's axis", axis.along, -1,
                    std::ssize(view.offsets) - 1);
      checkNumber(signature, axis.step);
    }
    for (const Size &offset : view.offsets)
      checkNumber(signature, offset);
  }

  void check(const Launch &launch) const {
    requireIndex("the image", launch.image, variant.images.size());
    if (launch.kernel.empty() || launch.kernel.find('\0') != std::string::npos)
      refuseMalformed("the kernel's name is empty, or has a zero byte");
    requireWithin("the number of threads", launch.threads, 1, kMaxThreads);
    requireWithin("the cluster", launch.cluster, 1, kMaxCluster);
    requireWithin("the shared memory", launch.sharedBytes, 0, kMaxSharedBytes);
    requireWithin("the number of resident blocks", launch.grid.resident, 0,
                  kMaxResident);
    checkEach("grid axis", launch.grid.axes, [&](const GridRule::Axis &axis) {
      checkSize(signature, axis.size);
      requireWithin("the tile", axis.tile, 1, kMaxTile);
    });
    checkEach("argument", launch.arguments,
              [&](const Argument &argument) { check(argument); });
  }

  void check(const Argument &argument) const {
    using enum Argument::Kind;
    requireKnown("the kind", argument.kind, TensorMap);
    requireIndex("the buffer", argument.buffer, buffers.size());
    const Shape &buffer = buffers[argument.buffer];
    if (buffer.isScalar != (argument.kind == Scalar))
      refuseMalformed("buffer ", argument.buffer, " is ",
                      buffer.isScalar ? "a scalar" : "not a scalar");
    if (argument.kind == Size || argument.kind == Stride)
      requireIndex("the axis", argument.axis, buffer.rank);
    if (argument.kind == TensorMap)
      check(argument.recipe, buffer.rank);
  }

  static void check(const TensorMapRecipe &recipe, std::size_t rank) {
    using enum TensorMapRecipe::Clipping;
    requireKnown("the clipping", recipe.clipping, ToRemainder);
    requireWithin("the tensor map's rank", std::ssize(recipe.axes),
                  recipe.clipping == None ? 1 : 2, kMaxMapRank);
    if (recipe.box.size() != recipe.axes.size())
      refuseMalformed("the tensor map has rank ", recipe.axes.size(),
                      " and a box of rank ", recipe.box.size());
    for (int axis : recipe.axes)
      requireIndex("an axis of the tensor map", axis, rank);
    for (int size : recipe.box)
      requireWithin("a size of the box", size, 1, kMaxBox);
    if (int bytes = recipe.swizzleBytes;
        bytes != 0 && bytes != 32 && bytes != 64 && bytes != 128)
      refuseMalformed("the swizzle is ", bytes, ", not 0, 32, 64 or 128");
    std::size_t spatial = recipe.steps.size();
    if (recipe.lower.size() != spatial || recipe.upper.size() != spatial ||
        (spatial != 0 && spatial + 2 != recipe.axes.size()))
      refuseMalformed("the tensor map's windows do not suit its rank of ",
                      recipe.axes.size());
  }

  const Signature &signature;
  const Variant &variant;
  std::span<const std::size_t> dataBytes;
  std::vector<Shape> buffers;
  std::size_t firstView = 0;
  std::vector<bool> isDataUsed;
};

} // namespace

void requireWithin(std::string_view what, std::int64_t value, std::int64_t min,
                   std::int64_t max) {
  if (value < min || value > max)
    refuseMalformed(what, " is ", value, ", outside ", min, " to ", max);
}

void checkSignature(const Signature &signature) {
  checkEach("input", signature.inputs, [&](const Parameter &input) {
    for (const Size &size : input.sizes)
      if (!size.formula.empty())
        refuseMalformed("its size is a formula");
    checkParameter(signature, input);
  });
  checkEach("assertion", signature.assertions, [&](const Assertion &each) {
    if (!isWellFormed(each.condition, signature, 1))
      refuseMalformed("its condition is no formula of the inputs");
  });
  checkEach("output", signature.outputs, [&](const Parameter &output) {
    if (output.isScalar)
      refuseMalformed("it is a scalar");
    checkParameter(signature, output);
  });
}

void checkCode(const Signature &signature, const Variant &variant,
               std::span<const std::size_t> dataBytes) {
  CodeChecker(signature, variant, dataBytes).run();
}

void checkArtifact(const Artifact &artifact,
                   std::span<const std::size_t> pooledBytes) {
  checkSignature(artifact.signature);
  std::vector<std::size_t> dataBytes(artifact.data.size());
  std::ranges::transform(artifact.data, dataBytes.begin(), std::ranges::size);
  checkEach("variant", artifact.variants, [&](const Variant &variant) {
    checkGuard(artifact.signature, variant.guard);
    checkCode(artifact.signature, variant,
              pooledBytes.empty() ? dataBytes : pooledBytes);
  });
}

} // namespace hetero::runtime
