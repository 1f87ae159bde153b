// A Python array's memory, as DLPack describes it.

#ifndef HETERO_PYTHON_FOREIGNARRAY_H
#define HETERO_PYTHON_FOREIGNARRAY_H

#include "ArrayLibrary.h"
#include "Types.h"

namespace hetero::python {

/// `rank` zeros.
Extents extentsOfRank(std::size_t rank);

/// The strides of a dense, row-major array.
Extents denseStrides(const Extents &sizes);

/// The elements of a view: where, how many, and how far apart.
struct ElementSpan {
  std::byte *data = nullptr;
  ElementType type = ElementType::F32;
  Extents sizes, strides;

  [[nodiscard]] bool isEmpty() const;
  /// From the lowest element to the end of the highest.
  [[nodiscard]] std::span<std::byte> bytes() const;

  bool operator==(const ElementSpan &) const = default;
};

/// Keeps the memory alive for one call. That is enough on a GPU too, where the
/// library hands out freed memory again only in the order of its stream.
class ForeignArray : public ElementSpan {
public:
  static constexpr int kHost = -1;

  /// `name` is what errors call it. A conjugated view is refused, unless
  /// `mayBeConjugated`.
  ForeignArray(nb::handle array, std::string name,
               ArrayLibrary::Context &context, bool mayBeConjugated = false);

  /// An array that the library has just made, whose memory is known.
  ForeignArray(nb::handle array, const ArrayLibrary &library, int gpu,
               const ElementSpan &view)
      : ElementSpan(view), object(nb::borrow(array)), library(&library),
        gpu(gpu) {}

  [[nodiscard]] int rank() const { return static_cast<int>(sizes.size()); }
  /// `host` or `cuda:N`.
  [[nodiscard]] std::string location() const;
  void requireWritable() const;

  std::string name = "the result";
  nb::object object;
  const ArrayLibrary *library;
  int gpu = kHost; ///< The ordinal of a CUDA device.
  /// It stands for the conjugates of the complex numbers in its memory.
  bool isConjugated = false;
  /// It has only the shape and the type of a matrix that other arrays hold.
  bool isQuantized = false;

  /// Where the elements are, if that is not at multiples of their size. Such an
  /// array must go through `realign`, after which the view is of `copy`.
  struct Misaligned {
    std::byte *data;
    Extents byteStrides;
    nb::object copy;
  };
  std::optional<Misaligned> misaligned;

private:
  void readCapsule();
  void readNumPyArray(int elementBytes);
  void read(const DLTensor &tensor);
  void readSizes(const std::int64_t *first, std::size_t axes);
  void readStrides(const DLTensor &tensor);
  void checkStorage() const;

  /// NumPy's array, or a DLPack capsule. That is never marked as used, so that
  /// its own destructor releases the memory.
  nb::object capsule;
  bool isWritable = true;
};

} // namespace hetero::python

#endif // HETERO_PYTHON_FOREIGNARRAY_H
