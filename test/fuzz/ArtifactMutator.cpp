// How libFuzzer changes an artifact. Its own changes would stop at the
// checksum, or at the length of a record around the changed bytes.

#include "hetero/Error.h"
#include "runtime/artifact/Format.h"

#include <algorithm>
#include <array>
#include <random>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t *data, std::size_t size,
                                        std::size_t maxSize);

namespace hetero::fuzz {
namespace {

using namespace runtime;

/// Makes one change: a list grows or shrinks, or a number goes to an extreme.
class FieldMutator {
public:
  explicit FieldMutator(unsigned seed) : choices(seed) {}

  void mutate(Artifact &artifact) {
    visit(artifact.signature.inputs, artifact.signature.outputs,
          artifact.variants);
    changes[choices() % changes.size()]();
  }

private:
  void visit(auto &...fields) { (offer(fields), ...); }

  template <std::integral T>
  void offer(T &number) {
    using Limits = std::numeric_limits<T>;
    changes.emplace_back([&] {
      auto values = std::to_array<std::int64_t>(
          {0, -1, 1, 2, 7, 256, 1 << 16, kMaxSize, std::int64_t{1} << 40,
           Limits::min(), Limits::max()});
      number = static_cast<T>(values[choices() % values.size()]);
    });
  }

  template <typename T>
  void offer(std::vector<T> &list) {
    for (T &item : list)
      offer(item);
    changes.emplace_back([&] {
      if (list.empty())
        list.emplace_back();
      else if (auto at = list.begin() + choices() % list.size(); choices() % 2)
        list.erase(at);
      else
        list.push_back(T(*at));
    });
  }

  void offer(SizeStep &x) { visit(x.size.constant, x.size.input, x.size.axis); }
  void offer(Size &x) { visit(x.constant, x.input, x.axis, x.formula); }
  void offer(BufferView::Axis &x) { visit(x.size, x.along, x.step); }
  void offer(BufferView &x) { visit(x.buffer, x.axes, x.offsets); }
  void offer(Parameter &x) { visit(x.sizes, x.inPlaceInputs, x.updatedInput); }
  void offer(ViewClass &x) { visit(x.unitAxis, x.aligned, x.whole); }
  void offer(SizeRange &x) { visit(x.input, x.axis, x.min, x.max); }
  void offer(Constant &x) { visit(x.sizes, x.data); }
  void offer(Temporary &x) { visit(x.sizes, x.unitAxis, x.slot); }
  void offer(GridRule::Axis &x) { visit(x.size, x.tile); }
  void offer(Argument &x) {
    visit(x.buffer, x.axis);
    if (x.kind == Argument::Kind::TensorMap)
      visit(x.recipe.axes, x.recipe.box, x.recipe.swizzleBytes);
  }
  void offer(Launch &x) {
    visit(x.image, x.grid.axes, x.grid.resident, x.threads, x.cluster,
          x.sharedBytes, x.arguments);
  }
  void offer(Variant &x) {
    visit(x.guard.views, x.guard.ranges, x.constants, x.temporaries, x.views,
          x.launches);
  }

  std::mt19937 choices;
  std::vector<std::function<void()>> changes;
};

std::string mutateFields(std::string_view file, unsigned seed) {
  Artifact artifact = decodeArtifact(file);
  FieldMutator(seed).mutate(artifact);
  return encodeArtifact(artifact);
}

std::string mutateBody(std::string_view file, std::size_t maxSize) {
  std::string body(unsealArtifact(file));
  std::size_t size = body.size();
  body.resize(maxSize);
  body.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t *>(body.data()),
                               size, maxSize));
  return sealArtifact(body);
}

} // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t *data,
                                               std::size_t size,
                                               std::size_t maxSize,
                                               unsigned seed) {
  std::string file(data, data + size);
  // The header and the checksum get their turn too.
  if (seed % 16 == 0)
    return LLVMFuzzerMutate(data, size, maxSize);
  try {
    file = seed % 2 ? mutateFields(file, seed) : mutateBody(file, maxSize);
  } catch (const Error &) {
    return LLVMFuzzerMutate(data, size, maxSize);
  }
  file.resize(std::min(file.size(), maxSize));
  std::ranges::copy(file, data);
  return file.size();
}

} // namespace hetero::fuzz
