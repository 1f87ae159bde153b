#include "passes/planning/CostModel.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Resources.h"

using namespace mlir;

namespace hetero::passes {

double estimateCycles(const Problem &problem, const ir::Schedule &s,
                      const ir::Target &target) {
  Problem p = problem.scheduled(s);
  auto up = [](double x, double y) { return std::ceil(x / y); };
  double bytes = ir::elementBytes(p.operandType(p.a, s.instruction));
  double rate = s.instruction == ir::Instruction::Fma       ? 128
                : s.instruction == ir::Instruction::MmaSync ? 2400 / bytes
                                                            : 4096 / bytes;
  double tiles = 1.0 * p.batch * p.slices * up(p.m, s.tile[0] * s.cluster[0]) *
                 up(p.n, s.tile[1] * s.cluster[1]) * s.clusterBlocks();
  double steps = up(up(p.k, s.tile[2]), p.slices) * p.terms();
  double step = s.tile[0] * s.tile[1] * s.tile[2] / rate +
                (s.tile[0] + s.tile[1]) * s.tile[2] * bytes / 100;
  return up(tiles, target.multiprocessors) * (steps * step + 1000) +
         (p.slices > 1 ? 4000 : 0) + (s.pack ? 4000 : 0);
}

} // namespace hetero::passes
