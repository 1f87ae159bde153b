// A tensor on a device, with poison in every byte around and between its rows.

#ifndef HETERO_TEST_DEVICE_HARNESS_GUARDEDTENSOR_H
#define HETERO_TEST_DEVICE_HARNESS_GUARDEDTENSOR_H

#include "hetero/Queue.h"
#include "test/device/harness/Array.h"

namespace hetero::test {

/// The distance from one row of a matrix to the next.
enum class Pitch : std::uint8_t {
  Dense,
  Aligned, ///< A multiple of 16 bytes, which leaves at least 16 between rows.
  Odd,     ///< One element more than that.
};

/// Where a tensor's elements lie in its buffer.
struct View {
  Pitch pitch = Pitch::Aligned;
  bool columnMajor = false; ///< Swaps the last two axes' places in memory.
  int64_t offset = 0;       ///< Elements past an aligned address.
  int64_t step = 1;         ///< The smallest stride.
  bool reversed = false;    ///< The largest stride is negative.
  bool shared = false;      ///< The first axis has stride 0.
  /// If not 0, the largest stride is stretched until the tensor spans so many
  /// elements. The memory in between is never touched.
  int64_t reach = 0;
  /// Without guard bands the buffer ends where the tensor does, so that a
  /// sanitizer sees a stray read.
  bool guarded = true;
};

std::string describe(const View &view);

/// An argument or result of a program.
struct Operand {
  ElementType type;
  Array values;
  /// Which axis of `values` each of the tensor's axes is. None, for a number.
  std::vector<Axis> axes = {Row, Column};
  View view;
};

/// The size of the buffer that `operand` needs.
int64_t bufferBytesOf(const Operand &operand);

class GuardedTensor {
public:
  enum class Contents : std::uint8_t { Values, Poison };

  GuardedTensor(const Queue &queue, const Operand &operand, Contents contents);

  [[nodiscard]] const Tensor &tensor() const { return view; }
  [[nodiscard]] const Buffer &memory() const { return buffer; }

  struct Snapshot {
    Array values;
    int64_t changedInside = 0; ///< Elements that differ from the first upload.
    /// Changed elements outside the view, counted from the view's first.
    std::vector<int64_t> changedOutside;
  };
  [[nodiscard]] Snapshot read() const;

  /// The buffer is a row of chunks, which the host keeps without the gaps. Only
  /// a view with a `reach` has more than one. All in elements.
  struct Layout {
    explicit Layout(const Operand &operand);
    [[nodiscard]] int64_t hostOffsetOf(const Index &at) const;
    [[nodiscard]] int64_t bufferElements() const;
    /// The chunks as the host keeps them.
    [[nodiscard]] std::vector<std::byte> image(const Operand &operand,
                                               Contents contents) const;

    Index hostStrides = {}, deviceStrides = {};
    int64_t origin = 0;
    int64_t chunks = 1, chunkElements = 0, chunkDistance = 0;
  };

private:
  [[nodiscard]] Buffer chunk(int64_t index) const;

  Queue queue;
  ElementType type;
  Index sizes;
  Layout layout;
  Buffer buffer;
  Tensor view;
  std::vector<std::byte> uploaded;
};

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_GUARDEDTENSOR_H
