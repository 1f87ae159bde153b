#include "compiler/builder/Complex.h"
#include "compiler/builder/ExprNode.h"

namespace hetero {

using namespace compiler;
using runtime::refuse;

void ProgramBuilder::checkNewName(const std::string &name) const {
  if (name.empty())
    refuse("input ", arguments.size(), " of ", programName, " needs a name");
  for (const Expr &argument : arguments)
    if (ExprNode::of(argument).name == name)
      refuse(programName, " already has the input ", describe(argument));
}

Expr ProgramBuilder::input(const std::string &name, ElementType type,
                           const Dims &shape) {
  checkNewName(name);
  checkType(type);
  for (const Dim &size : shape)
    for (const std::string &needed : namesIn(size)) {
      auto hasIt = [&](const Expr &argument) {
        return llvm::is_contained(argument.shape(), Dim(needed));
      };
      if (!llvm::is_contained(shape, Dim(needed)) &&
          llvm::none_of(arguments, hasIt))
        refuse("the input '", name, "' has the size ", size.str(),
               ", but no input so far has an axis of size ", needed);
    }
  ExprNode node{.kind = ExprNode::Kind::Input,
                .type = type,
                .shape = shape,
                .name = name};
  bool hasParts = runtime::isComplex(type);
  if (hasParts) {
    node.type = runtime::storedTypeOf(type);
    node.shape.emplace_back(2);
  }
  checkShape(node.shape, "the input '" + name + "'");
  Expr stored = ExprNode::make(std::move(node));
  return arguments.emplace_back(hasParts ? fromPairs(stored) : stored);
}

Expr ProgramBuilder::scalar(const std::string &name, ElementType type) {
  checkNewName(name);
  checkType(type);
  if (runtime::isComplex(type))
    refuse("the scalar '", name,
           "' cannot be complex; pass its two parts, or "
           "a tensor of rank 0");
  return arguments.emplace_back(ExprNode::make(
      {.kind = ExprNode::Kind::Number, .type = type, .name = name}));
}

void ProgramBuilder::output(const Expr &value) {
  checkShape(value.shape(), "an output");
  results.push_back(value);
}

} // namespace hetero
