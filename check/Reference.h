// What a program must compute, found without the compiler's passes.

#ifndef HETERO_CHECK_REFERENCE_H
#define HETERO_CHECK_REFERENCE_H

#include "check/reference/Graph.h"
#include "compiler/program/Program.h"

#include <map>

namespace hetero::reference {

/// One thread for each element, and nothing more.
HETERO_API std::string naiveSchedule(const Device &device);

/// A program with the sizes of its inputs. `compare` (Compare.h) holds results
/// against the bounds that this gives.
class HETERO_API Reference {
public:
  /// The host is done with fewer multiplications sooner than a GPU could start.
  static constexpr double kLargeProduct = 0x1p31;

  /// With a device, products of at least `large` multiplications run there, in
  /// a naive kernel that this compiles and that is itself checked on samples.
  /// `given` must hold the integer arguments that sizes depend on, by place.
  Reference(const compiler::Program &program,
            const std::vector<ArrayLayout> &inputs,
            const std::optional<Device> &device = {},
            double large = kLargeProduct,
            const std::map<std::size_t, Array> &given = {});

  /// `inputs` hold the elements, as the layouts say.
  std::vector<Bounds> evaluate(const std::vector<Array> &inputs) const;

  const Graph &plan() const { return *steps; }

private:
  std::shared_ptr<const Graph> steps;
  std::map<const Product *, Kernel> naiveKernels;
  /// A lowered program has an empty plan, and is simulated instead.
  std::optional<compiler::Program> lowered;
  std::vector<ArrayLayout> layouts;
};

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_H
