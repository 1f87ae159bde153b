// What a `Dim` is made of.
//
// A size is kept as a sum of products, so that two ways to write it compare
// equal: `(a + 1) * b` and `b + b * a` are both {[a, b]: 1, [b]: 1}. A quotient
// that does not come out even is one more factor, named by its text.

#ifndef HETERO_COMPILER_BUILDER_DIMPOLYNOMIAL_H
#define HETERO_COMPILER_BUILDER_DIMPOLYNOMIAL_H

#include "hetero/Dim.h"

#include <map>

namespace hetero::compiler {

struct DimPolynomial {
  /// The sorted factors of a term; none for the constant.
  using Factors = std::vector<std::string>;

  /// The coefficient of each term, which is never 0.
  std::map<Factors, std::int64_t> terms;
  /// The dividend and the divisor of each factor that is no name.
  std::map<std::string, std::pair<Dim, Dim>> quotients;

  static const DimPolynomial &of(const Dim &size) { return *size.impl; }
  static Dim make(DimPolynomial polynomial);
};

/// Whether `size` is a name and nothing else.
bool isName(const Dim &size);
/// The names that `size` depends on.
std::vector<std::string> namesIn(const Dim &size);
/// False if they differ as formulas, unless a quotient leaves that open.
bool mayBeEqual(const Dim &x, const Dim &y);
/// Such as `[tokens, 64]`.
std::string toString(const Dims &shape);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_DIMPOLYNOMIAL_H
