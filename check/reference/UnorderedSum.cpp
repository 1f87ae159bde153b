#include "check/reference/UnorderedSum.h"

#include "check/reference/ErrorModel.h"

namespace hetero::reference {

void UnorderedSum::add(Real term) {
  isUnknown |= !std::isnan(term.low) && !term.isExact() &&
               (std::isinf(term.low) || std::isinf(term.high));
  low += term.low;
  high += term.high;
  gains += std::max(term.high, 0.0);
  losses += std::max(-term.low, 0.0);
  squares += static_cast<long double>(term.high) * term.high;
  farthest = std::max({farthest, -low, high});
  ++terms;
}

/// Threads take the terms in many orders, so a partial sum can reach the total
/// of all the terms of one sign.
Real UnorderedSum::bounds(ElementType type) const {
  if (isUnknown)
    return kAnyReal;
  if (!std::isfinite(low))
    return {static_cast<double>(low), static_cast<double>(low)};
  auto peak = static_cast<double>(std::max(gains, losses));
  if (std::isinf(type == ElementType::F32 ? static_cast<float>(peak) : peak))
    return kAnyReal;
  ErrorModel errors = roundedSums(type, terms);
  auto drift = static_cast<double>(farthest - std::sqrt(squares));
  double slack = peak == 0 ? 0
                           : (errors.perPeak * peak) + errors.floor +
                                 (errors.perDrift * std::max(drift, 0.0));
  Real sum = {static_cast<double>(low - slack),
              static_cast<double>(high + slack)};
  // No rounding changes a sign, and sqrt and log depend on that.
  return {losses == 0 ? std::max(sum.low, 0.0) : sum.low,
          gains == 0 ? std::min(sum.high, 0.0) : sum.high};
}

} // namespace hetero::reference
