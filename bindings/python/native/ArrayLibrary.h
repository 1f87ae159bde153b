// An array library, through its adapter in `hetero/_libraries.py`.

#ifndef HETERO_PYTHON_ARRAYLIBRARY_H
#define HETERO_PYTHON_ARRAYLIBRARY_H

#include "Errors.h"

#include <dlpack/dlpack.h>

#include <optional>

namespace hetero::python {

/// Holds the adapter's bound methods, which `_libraries.Library` documents.
class ArrayLibrary {
public:
  /// There is one for each Python type, and it is never destroyed. `name` is
  /// what an error calls the array.
  static const ArrayLibrary &of(nb::handle array, std::string_view name);
  /// Null for a type that is no array.
  static const ArrayLibrary *ofType(nb::handle type);
  static const ArrayLibrary &numpy();

  /// What one call has learnt from an adapter's `check_context`, so that all
  /// its arrays of one library need only one such check.
  struct Context {
    nb::handle checkedBy;
    bool doubtsAll = false;
  };

  /// What the adapter's `export` gives, or would give.
  [[nodiscard]] nb::object exportArray(nb::handle array,
                                       Context &context) const;

  /// Refuses an array that stands for a number where `exportArray` would refuse
  /// it for its context, its gradient or its tangent.
  void checkNumber(nb::handle array, Context &context) const;

  /// The storage that an array is a view of.
  struct Storage {
    std::int64_t bytes;
    std::int64_t offset; ///< Of the array's first element, in elements.
  };
  /// Empty for a library whose storage cannot shrink under its views.
  [[nodiscard]] std::optional<Storage> storageOf(nb::handle array) const;

  /// The `CUstream` that the calling thread's work on this GPU goes to.
  [[nodiscard]] void *currentStream(int gpu) const;

  const nb::object empty, scratch, adopt, markWritten, isConjugated;
  /// Null if the type has no `__dlpack_c_exchange_api__` that is of use.
  const DLPackExchangeAPI *const exchange;

private:
  ArrayLibrary(nb::handle adapter, const DLPackExchangeAPI *exchange);
  const nb::object exporter, stream, checkContext;
  std::vector<nb::object> doubts, storageQueries;
};

} // namespace hetero::python

#endif // HETERO_PYTHON_ARRAYLIBRARY_H
