#include "explore/workload/GemmProblem.h"

#include "explore/support/Text.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/support/Elements.h"

namespace hetero::explore {

std::int64_t parseSize(std::string_view what, std::string_view text) {
  std::optional<std::int64_t> size = parseNumber<std::int64_t>(text);
  if (!size || *size < 0 || *size > runtime::kMaxSize)
    fail(what, " is '", text, "'; it must be a whole number from 0 to ",
         runtime::kMaxSize);
  return *size;
}

static std::string
parseChoice(std::string_view what, const std::string &text,
            std::initializer_list<std::string_view> choices) {
  std::string value = lowerCase(text);
  if (std::ranges::find(choices, value) != choices.end())
    return value;
  std::string list;
  for (std::string_view choice : choices)
    list += concat(list.empty() ? "" : ", ", choice);
  fail(what, " is '", text, "'; it must be one of ", list);
}

bool GemmProblem::set(std::string_view field, const std::string &value) {
  if (field == "m")
    m = parseSize(field, value);
  else if (field == "n")
    n = parseSize(field, value);
  else if (field == "k")
    k = parseSize(field, value);
  else if (field == "batch")
    batch = parseSize(field, value);
  else if (field == "type")
    type = parseChoice(field, value,
                       {"f64", "f32", "f32x", "tf32", "f16", "bf16", "e4m3",
                        "e5m2", "i8", "u8", "i32"});
  else if (field == "layout")
    layout = parseChoice(field, value, {"nn", "nt", "tn", "tt"});
  else if (field == "epilogue")
    epilogue =
        parseChoice(field, value, {"none", "bias", "bias_relu", "bias_gelu"});
  else
    return false;
  return true;
}

Gemm GemmProblem::toGemm() const {
  Gemm gemm;
  // tf32 and f32x are no element types: they are ways to multiply f32.
  gemm.a = gemm.b = gemm.result =
      runtime::elementTypeNamed(type).value_or(ElementType::F32);
  gemm.precision = type == "tf32"   ? Gemm::Precision::Tf32
                   : type == "f32x" ? Gemm::Precision::F32x
                                    : Gemm::Precision::Exact;
  if (runtime::bytesOf(gemm.a) == 1)
    gemm.result =
        runtime::isFloat(gemm.a) ? ElementType::BF16 : ElementType::I32;
  if (batch != 1) {
    gemm.rankA = gemm.rankB = 3;
    gemm.batch = batch;
  }
  gemm.m = m;
  gemm.n = n;
  gemm.k = k;
  if (hasBias())
    gemm.epilogue = gemm.epilogue + Expr::perColumn(gemm.result);
  if (epilogue == "bias_relu")
    gemm.epilogue = relu(gemm.epilogue);
  if (epilogue == "bias_gelu")
    gemm.epilogue = gelu(gemm.epilogue);
  return gemm;
}

std::string GemmProblem::toString() const {
  return concat(batch == 1 ? "" : concat(batch, " x "), m, "x", n, "x", k, " ",
                type, " ", layout, hasBias() ? " " + epilogue : "");
}

} // namespace hetero::explore
