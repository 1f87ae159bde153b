// An array library, through its adapter in `hetero/_libraries.py`.

#ifndef HETERO_PYTHON_LIBRARY_H
#define HETERO_PYTHON_LIBRARY_H

#include "Dlpack.h"
#include "Errors.h"

namespace hetero::python {

/// Holds the adapter's bound methods, which `_libraries.Library` documents.
class Library {
public:
  /// There is one for each Python type, and it is never destroyed. `name` is
  /// what an error calls the array.
  static const Library &of(nb::handle array, std::string_view name);
  static const Library &numpy();

  /// What the adapter's `export` gives, or would give.
  [[nodiscard]] nb::object exportArray(nb::handle array) const;

  /// The `CUstream` that the calling thread's work on this GPU goes to.
  [[nodiscard]] void *currentStream(int gpu) const;

  const nb::object empty, scratch, adopt, markWritten;
  /// Null if the type has no `__dlpack_c_exchange_api__` that is of use.
  const dlpack::ExchangeApi *const exchange;

private:
  Library(nb::handle adapter, const dlpack::ExchangeApi *exchange);
  static const Library *ofType(nb::handle type);
  const nb::object exporter, stream;
  std::vector<nb::object> doubts;
};

} // namespace hetero::python

#endif // HETERO_PYTHON_LIBRARY_H
