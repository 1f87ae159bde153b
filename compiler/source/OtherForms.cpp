#include "compiler/source/OtherForms.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::StringRef;

namespace hetero::compiler {
namespace {

struct OtherForm {
  /// An op's name, or a dialect's with its dot.
  StringRef name;
  StringRef advice; ///< Empty for an op that Hetero does read.
};

constexpr OtherForm kForms[] = {
    {"linalg.matmul_transpose_a",
     "MLIR has retired it; write 'linalg.matmul indexing_maps = "
     "[affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, "
     "affine_map<(m, n, k) -> (m, n)>]'"},
    {"linalg.matmul_transpose_b",
     "MLIR has retired it; write 'linalg.matmul indexing_maps = "
     "[affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, "
     "affine_map<(m, n, k) -> (m, n)>]'"},
    {"linalg.batch_matmul_transpose_a",
     "MLIR has retired it; write 'linalg.batch_matmul indexing_maps = "
     "[affine_map<(b, m, n, k) -> (b, k, m)>, affine_map<(b, m, n, k) -> "
     "(b, k, n)>, affine_map<(b, m, n, k) -> (b, m, n)>]'"},
    {"linalg.batch_matmul_transpose_b",
     "MLIR has retired it; write 'linalg.batch_matmul indexing_maps = "
     "[affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> "
     "(b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]'"},
    {"linalg.matmul_unsigned", "MLIR has retired it; write 'linalg.matmul "
                               "{cast = #linalg.type_fn<cast_unsigned>}'"},
    {"linalg.elemwise_unary", "MLIR has retired it; write 'linalg.elementwise "
                              "kind=#linalg.elementwise_kind<exp>' and so on"},
    {"linalg.elemwise_binary", "MLIR has retired it; write 'linalg.elementwise "
                               "kind=#linalg.elementwise_kind<add>' and so on"},
    {"linalg.init_tensor", "MLIR has retired it; write 'tensor.empty'"},
    {"linalg.pad_tensor", "MLIR has retired it; write 'tensor.pad'"},
    {"linalg.tensor_collapse_shape",
     "MLIR has retired it; write 'tensor.collapse_shape'"},
    {"linalg.tensor_expand_shape",
     "MLIR has retired it; write 'tensor.expand_shape'"},
    {"tensor.pack", "MLIR has retired it; write 'linalg.pack'"},
    {"tensor.unpack", "MLIR has retired it; write 'linalg.unpack'"},
    {"arith.maxf", "MLIR has retired it; write 'arith.maximumf'"},
    {"arith.minf", "MLIR has retired it; write 'arith.minimumf'"},
    {"math.abs", "MLIR has retired it; write 'math.absf'"},
    {"tm_tensor.sort", "Hetero does not sort"},
    {"tm_tensor.topk", "Hetero does not sort"},
    {"stablehlo.sort", "Hetero does not sort"},
    {"tm_tensor.scan", ""},
    {"tm_tensor.yield", ""},
    {"tm_tensor.scatter", "Hetero does not scatter"},
    {"stablehlo.scatter", "Hetero does not scatter"},
    {"stablehlo.while", "Hetero compiles no control flow"},
    {"tm_tensor.", "have torch-mlir decompose it into linalg"},
    {"stablehlo.", "lower StableHLO first, with stablehlo-opt "
                   "--stablehlo-legalize-to-linalg"},
    {"chlo.",
     "lower CHLO first, with stablehlo-opt --chlo-legalize-to-stablehlo "
     "--stablehlo-legalize-to-linalg"},
    {"torch.", "export with output_type=\"linalg-on-tensors\""},
    {"tosa.", "lower TOSA first, with mlir-opt --tosa-to-linalg-pipeline"},
};

const OtherForm *findForm(StringRef word) {
  const OtherForm *found = llvm::find_if(kForms, [&](const OtherForm &form) {
    return form.name.ends_with(".") ? word.starts_with(form.name)
                                    : word == form.name;
  });
  return found == std::end(kForms) || found->advice.empty() ? nullptr : found;
}

bool isInName(char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; }

/// The name of the op that `line` starts, after its results.
StringRef opNameIn(StringRef line) {
  line = line.ltrim();
  if (line.starts_with("%"))
    line = line.split('=').second.ltrim();
  line.consume_front("\"");
  return line.take_while(isInName);
}

} // namespace

std::string explainOtherForms(StringRef error, StringRef source,
                              StringRef name) {
  // MLIR's messages quote the op's name.
  const OtherForm *first = nullptr;
  StringRef message = error.split('\n').first;
  for (StringRef word : llvm::drop_begin(llvm::split(message, '\'')))
    first = first ? first : findForm(word);
  if (!first)
    return error.str();

  std::vector<std::string> errors;
  // A dialect is named once, however many of its ops there are.
  llvm::SmallVector<const OtherForm *> dialects;
  size_t number = 0;
  for (StringRef line : llvm::split(source, '\n')) {
    ++number;
    StringRef op = opNameIn(line);
    const OtherForm *form = findForm(op);
    if (!form || llvm::is_contained(dialects, form))
      continue;
    if (form->name.ends_with("."))
      dialects.push_back(form);
    errors.push_back(
        llvm::formatv("{0}:{1}:{2}: error: cannot import '{3}': {4}", name,
                      number, op.data() - line.data() + 1, op, form->advice));
  }
  return errors.empty() ? (error + "\nnote: " + first->advice).str()
                        : llvm::join(errors, "\n");
}

} // namespace hetero::compiler
