#include "test/device/harness/Mlir.h"

#include <algorithm>

namespace hetero::test {

std::string join(const std::vector<std::string> &items, const char *separator) {
  std::string text;
  for (const std::string &item : items)
    text += (text.empty() ? "" : separator) + item;
  return text;
}

std::string mlirTypeOf(ElementType type, const Index &sizes,
                       const std::vector<Axis> &axes,
                       const std::function<bool(int64_t)> &isStatic) {
  std::string text;
  for (Axis axis : axes)
    text += (isStatic(sizes[axis]) ? std::to_string(sizes[axis]) : "?") + "x";
  text += mlirNameOf(type);
  return axes.empty() ? text : "tensor<" + text + ">";
}

std::string mlirOf(Gemm::Precision precision) {
  return precision == Gemm::Precision::Tf32   ? " precision = tf32"
         : precision == Gemm::Precision::F32x ? " precision = f32x"
                                              : "";
}

std::string positionsOf(const std::vector<Axis> &axes,
                        const std::vector<Axis> &all) {
  std::vector<std::string> positions(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i)
    positions[i] =
        std::to_string(std::ranges::find(all, axes[i]) - all.begin());
  return join(positions);
}

static const char *castBetween(ElementType from, ElementType to) {
  if (from == to)
    return "bitcast";
  if (isFloat(from) != isFloat(to))
    return isFloat(from) ? "fptosi" : from == U8 ? "uitofp" : "sitofp";
  if (bytesOf(from) < bytesOf(to))
    return isFloat(from) ? "extf" : "extsi";
  return isFloat(from) ? "truncf" : "trunci";
}

std::string convert(const std::string &from, ElementType fromType,
                    const std::string &to, ElementType toType) {
  return "  " + to + " = arith." + castBetween(fromType, toType) + " " + from +
         " : " + mlirNameOf(fromType) + " to " + mlirNameOf(toType) + "\n";
}

} // namespace hetero::test
