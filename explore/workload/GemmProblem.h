// A product by its sizes and a few names, as a row of a suite describes it.

#ifndef HETERO_EXPLORE_WORKLOAD_GEMMPROBLEM_H
#define HETERO_EXPLORE_WORKLOAD_GEMMPROBLEM_H

#include "hetero/Gemm.h"

#include <string>

namespace hetero::explore {

struct HETERO_API GemmProblem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  std::string type = "f32";
  std::string layout = "nn";
  std::string epilogue = "none";

  /// Sets the field of this name, and says whether there is one. Throws for a
  /// value that the field cannot have.
  bool set(std::string_view field, const std::string &value);

  bool transposesA() const { return layout[0] == 't'; }
  bool transposesB() const { return layout[1] == 't'; }
  bool hasBias() const { return epilogue != "none"; }
  Gemm toGemm() const;
  /// Such as `64x32x16 bf16 nt`.
  std::string toString() const;

  auto operator<=>(const GemmProblem &) const = default;
};

/// A size from 0 to the most that kernels allow. `what` names it in the error.
HETERO_API std::int64_t parseSize(std::string_view what, std::string_view text);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_GEMMPROBLEM_H
