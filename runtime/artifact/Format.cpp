// The body of an artifact: numbers, strings, lists and records.
//
// `fields` lists the members of each record once, for writing and reading.
// Files of every version must stay readable, so a field is never moved or
// removed, and a new one goes at the end of its record.

#include "runtime/artifact/Format.h"

#include "runtime/artifact/Validate.h"

#include <bit>
#include <limits>
#include <utility>

namespace hetero::runtime {
namespace {

/// T, const or not.
template <typename Record, typename T>
concept Is = std::same_as<std::remove_const_t<Record>, T>;

void fields(auto &&visit, Is<Size> auto &size) {
  visit(size.constant, size.input, size.axis);
  visit.added(size.slices);
  visit.added(size.formula);
}
void fields(auto &&visit, Is<SizeOperand> auto &size) {
  visit(size.constant, size.input, size.axis);
}
void fields(auto &&visit, Is<cost::SizeOrigin> auto &extent) {
  visit(extent.constant, extent.free);
  visit.added(extent.formula);
}
void fields(auto &&visit, Is<cost::Profile> auto &profile) {
  cost::visitFields(profile, visit);
  visit.added(profile.operands, profile.operandSlots);
  visit.added(profile.repeats);
}
void fields(auto &&visit, Is<cost::LinearProfile::Term> auto &term) {
  visit(term.once, term.eachStep, term.eachDepth);
}
void fields(auto &&visit, Is<cost::LinearProfile> auto &p) {
  visit(p.workers, p.swap, p.tile, p.granule, p.eachTile, p.eachRow,
        p.eachColumn, p.eachResult, p.sumLaunch);
}
void fields(auto &&visit, Is<cost::Estimate> auto &op) {
  visit(op.shape.batch, op.shape.m, op.shape.n, op.shape.k, op.mostSlices,
        op.profile);
}
void fields(auto &&visit, Is<SizeStep> auto &step) {
  visit(step.op, step.size);
}
void fields(auto &&visit, Is<Assertion> auto &assertion) {
  visit(assertion.condition, assertion.message);
}
void fields(auto &&visit, Is<Parameter> auto &parameter) {
  visit(parameter.type, parameter.isScalar, parameter.sizes,
        parameter.inPlaceInputs, parameter.updatedInput);
  visit.added(parameter.takesEitherSign, parameter.sizeChecks);
  visit.added(parameter.declaredType);
  visit.added(parameter.joinedAxes);
}
void fields(auto &&visit, Is<Signature> auto &signature) {
  visit(signature.name, signature.inputs, signature.outputs);
  visit.added(signature.assertions);
}
void fields(auto &&visit, Is<ViewClass> auto &view) {
  visit(view.unitAxis, view.aligned, view.whole);
  visit.added(view.joins);
}
void fields(auto &&visit, Is<SizeRange> auto &range) {
  visit(range.input, range.axis, range.min, range.max);
}
void fields(auto &&visit, Is<Guard> auto &guard) {
  visit(guard.views, guard.ranges, guard.mayUseWorkspace);
}
void fields(auto &&visit, Is<Image> auto &image) {
  visit(image.format, image.bytes, image.binary);
}
void fields(auto &&visit, Is<Constant> auto &constant) {
  visit(constant.type, constant.sizes, constant.bytes, constant.data);
}
void fields(auto &&visit, Is<Temporary> auto &temporary) {
  visit(temporary.type, temporary.sizes, temporary.unitAxis, temporary.slot);
  visit.added(temporary.isDense);
}
void fields(auto &&visit, Is<BufferView::Axis> auto &axis) {
  visit(axis.size, axis.along, axis.step);
}
void fields(auto &&visit, Is<BufferView> auto &view) {
  visit(view.buffer, view.axes, view.offsets);
}
void fields(auto &&visit, Is<GridRule::Axis> auto &axis) {
  visit(axis.size, axis.tile);
}
void fields(auto &&visit, Is<GridRule> auto &grid) {
  visit(grid.axes, grid.resident);
}
void fields(auto &&visit, Is<TensorMapRecipe> auto &recipe) {
  visit(recipe.axes, recipe.box, recipe.swizzleBytes, recipe.roundToTf32,
        recipe.clipping);
  visit.added(recipe.lower, recipe.upper, recipe.steps);
}
void fields(auto &&visit, Is<Argument> auto &argument) {
  visit(argument.kind, argument.buffer, argument.axis, argument.recipe);
}
void fields(auto &&visit, Is<Launch> auto &launch) {
  visit(launch.image, launch.kernel, launch.grid, launch.threads,
        launch.cluster, launch.sharedBytes, launch.isDependentLaunch,
        launch.arguments);
}
void fields(auto &&visit, Is<ElementAssertion> auto &assertion) {
  visit(assertion.temporary, assertion.messages);
}
void fields(auto &&visit, Is<Variant> auto &variant) {
  visit(variant.target, variant.needsF64, variant.guard, variant.images,
        variant.constants, variant.temporaries, variant.launches);
  visit.added(variant.estimates);
  visit.added(variant.views);
  visit.added(variant.assertions);
}
void fields(auto &&visit, Is<Artifact> auto &artifact) {
  visit(artifact.signature, artifact.variants, artifact.data);
}

// A number is in LEB128, seven bits to a byte, after its sign has been moved to
// the lowest bit.
constexpr int kDigitBits = 7;
constexpr unsigned kMoreDigits = 0x80;

class Writer {
public:
  void operator()(const auto &...values) { (write(values), ...); }
  void added(const auto &...values) { (write(values), ...); }

  std::string bytes;

private:
  template <typename T>
    requires std::is_scalar_v<T>
  void write(const T &value) {
    auto number = static_cast<std::int64_t>(value);
    std::uint64_t bits = (static_cast<std::uint64_t>(number) << 1) ^
                         static_cast<std::uint64_t>(number >> 63);
    for (; bits >= kMoreDigits; bits >>= kDigitBits)
      bytes += static_cast<char>(bits | kMoreDigits);
    bytes += static_cast<char>(bits);
  }

  void write(const double &value) { write(std::bit_cast<std::int64_t>(value)); }

  template <typename T, std::size_t Length>
  void write(const std::array<T, Length> &items) {
    for (const T &item : items)
      write(item);
  }

  void write(const cost::AnyProfile &profile) {
    write(profile.index());
    std::visit([&](const auto &record) { write(record); }, profile);
  }

  void write(const std::string &text) {
    write(text.size());
    bytes += text;
  }

  template <typename T>
  void write(const std::vector<T> &list) {
    write(list.size());
    for (const T &item : list)
      write(item);
  }

  template <typename Record>
  void write(const Record &record) {
    Writer inner;
    fields(inner, record);
    write(inner.bytes);
  }
};

class ArtifactReader {
public:
  explicit ArtifactReader(std::string_view bytes) : rest(bytes) {}

  void operator()(auto &...values) { (read(values), ...); }
  /// Fields that the files of an earlier release lack.
  void added(auto &...values) {
    if (!rest.empty())
      (read(values), ...);
  }

private:
  std::int64_t number() {
    std::uint64_t bits = 0;
    for (int shift = 0;; shift += kDigitBits) {
      if (rest.empty())
        refuseMalformed("a record ends before its last field");
      std::uint64_t byte = static_cast<unsigned char>(rest.front());
      rest.remove_prefix(1);
      if (shift == 63 && byte > 1)
        refuseMalformed("a number has more than 64 bits");
      bits |= (byte & ~kMoreDigits) << shift;
      if (byte < kMoreDigits)
        return static_cast<std::int64_t>((bits >> 1) ^ -(bits & 1));
    }
  }

  /// Every item takes a byte at least.
  std::size_t count() {
    std::int64_t count = number();
    if (count < 0 || count > std::ssize(rest))
      refuseMalformed("a length is ", count, ", where ", rest.size(),
                      " bytes remain");
    return count;
  }

  std::string_view string() {
    std::size_t length = count();
    std::string_view text = rest.substr(0, length);
    rest.remove_prefix(length);
    return text;
  }

  template <typename T>
    requires std::is_scalar_v<T>
  void read(T &value) {
    // The enumerations are all one byte wide; `checkArtifact` knows their ends.
    using Limits = std::numeric_limits<
        std::conditional_t<std::is_enum_v<T>, std::uint8_t, T>>;
    std::int64_t wide = number();
    requireWithin("a field", wide, Limits::min(), Limits::max());
    value = static_cast<T>(wide);
  }

  void read(double &value) { value = std::bit_cast<double>(number()); }

  template <typename T, std::size_t Length>
  void read(std::array<T, Length> &items) {
    for (T &item : items)
      read(item);
  }

  void read(cost::AnyProfile &profile) {
    std::int64_t kind = number();
    requireWithin("the kind of a profile", kind, 0, 1);
    if (kind == 0)
      read(profile.emplace<cost::Profile>());
    else
      read(profile.emplace<cost::LinearProfile>());
  }

  void read(std::string &text) { text = string(); }

  /// The list grows as items turn up, so a false count costs no memory.
  template <typename T>
  void read(std::vector<T> &list) {
    for (std::size_t left = count(); left > 0; --left)
      read(list.emplace_back());
  }

  /// What follows the known fields is from a later release, and is skipped.
  template <typename Record>
  void read(Record &record) {
    fields(ArtifactReader(string()), record);
  }

  std::string_view rest;
};

} // namespace

std::string encodeArtifact(const Artifact &artifact) {
  Writer writer;
  // The data may be hundreds of megabytes, which a growing string would copy.
  constexpr std::size_t kRoomForCode = std::size_t{1} << 16;
  std::size_t data = 0;
  for (const std::string &entry : artifact.data)
    data += entry.size();
  writer.bytes.reserve(data + data / 2 + kRoomForCode);
  fields(writer, artifact);
  return sealArtifact(std::move(writer.bytes));
}

Artifact decodeArtifact(std::string_view file,
                        std::span<const std::size_t> pooledBytes) {
  ArtifactReader reader(unsealArtifact(file));
  Artifact artifact;
  explainMalformed(Error::Code::InvalidProgram, "the artifact", [&] {
    fields(reader, artifact);
    checkArtifact(artifact, pooledBytes);
  });
  return artifact;
}

} // namespace hetero::runtime
