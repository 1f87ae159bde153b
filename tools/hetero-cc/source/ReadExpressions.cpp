#include "tools/hetero-cc/source/SyntaxReader.h"

#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"

#include <bit>

using namespace clang;

namespace hetero::cc {

using enum SyntaxNode::Kind;

/// The variable or member at the root of `a[i][j]`, `*(a + i)` or `a(i, j)`.
static const Expr *rootOf(const Expr *expression) {
  expression = expression->IgnoreParenCasts();
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(expression))
    return rootOf(subscript->getBase());
  if (const auto *unary = dyn_cast<UnaryOperator>(expression))
    return rootOf(unary->getSubExpr());
  if (const auto *binary = dyn_cast<BinaryOperator>(expression))
    return rootOf(binary->getLHS());
  if (const auto *call = dyn_cast<CXXMemberCallExpr>(expression))
    return rootOf(call->getImplicitObjectArgument());
  if (const auto *call = dyn_cast<CallExpr>(expression);
      call && call->getNumArgs() > 0)
    return rootOf(call->getArg(0));
  return expression;
}

std::string SyntaxReader::nameOf(const Expr *expression) {
  expression = rootOf(expression);
  if (const auto *reference = dyn_cast<DeclRefExpr>(expression))
    return reference->getDecl()->getNameAsString();
  if (const auto *member = dyn_cast<MemberExpr>(expression))
    return member->getMemberDecl()->getNameAsString();
  return "an array";
}

CType SyntaxReader::typeOf(QualType type) const {
  using Kind = CType::Kind;
  if (type.isVolatileQualified())
    refuse("uses volatile memory");
  if (type->isPointerType() || type->isNullPtrType())
    return kLong;
  if (type->isBooleanType())
    return kBool;
  if (type->isSpecificBuiltinType(BuiltinType::Float))
    return {Kind::Float, 32};
  if (type->isSpecificBuiltinType(BuiltinType::Double))
    return {Kind::Float, 64};
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType() ||
      context.getTypeSize(type) > 64)
    refuse("computes with '" + type.getUnqualifiedType().getAsString() + "'");
  return {type->isUnsignedIntegerOrEnumerationType() ? Kind::Unsigned
                                                     : Kind::Signed,
          static_cast<int>(context.getTypeSize(type))};
}

std::optional<SyntaxNode> SyntaxReader::fold(const Expr *expression) {
  QualType type = expression->getType();
  Expr::EvalResult result;
  if (!expression->isPRValue() ||
      !(type->isArithmeticType() || type->isEnumeralType()) ||
      !expression->EvaluateAsRValue(result, context) || result.HasSideEffects ||
      result.HasUndefinedBehavior)
    return std::nullopt;
  CType scalar = typeOf(type);
  if (result.Val.isInt())
    return constant(scalar, result.Val.getInt().extOrTrunc(64).getExtValue());
  if (!result.Val.isFloat())
    return std::nullopt;
  return constant(scalar, std::bit_cast<std::int64_t>(
                              result.Val.getFloat().convertToDouble()));
}

SyntaxNode SyntaxReader::load(const Expr *source, SyntaxNode address) {
  SyntaxNode node =
      operation(Op::Load, typeOf(source->getType()), {std::move(address)});
  node.name = nameOf(source);
  return node;
}

SyntaxNode SyntaxReader::condition(const Expr *source) {
  return convert(expression(source), kBool);
}

SyntaxNode SyntaxReader::pointeeSize(const Expr *pointer) {
  QualType pointee = pointer->getType()->getPointeeType();
  if (pointee->isIncompleteType() || pointee->isFunctionType())
    refuse("does arithmetic on a pointer to '" + pointee.getAsString() + "'");
  if (pointee->isConstantSizeType())
    return constant(kLong, context.getTypeSizeInChars(pointee).getQuantity());

  // A variable-length array's size was fixed at its declaration, and only
  // `sizeof` still knows it.
  const auto *root = dyn_cast<DeclRefExpr>(rootOf(pointer));
  if (root && frames.size() == 1 &&
      !frames[0].variables.contains(root->getDecl())) {
    std::string text = root->getDecl()->getNameAsString();
    QualType type = root->getType();
    if (type->isPointerType()) {
      type = type->getPointeeType();
      text = "*" + text;
    }
    for (; const ArrayType *array = context.getAsArrayType(type);
         type = array->getElementType(), text = "*" + text)
      if (context.hasSameUnqualifiedType(type, pointee) ||
          type.getTypePtr()->getUnqualifiedDesugaredType() ==
              pointee.getTypePtr()->getUnqualifiedDesugaredType())
        return load(pointer, outer(text, "sizeof(" + text + ")", kLong));
  }
  refuse("makes a variable-length array type of its own");
}

SyntaxNode SyntaxReader::advance(const Expr *source, SyntaxNode pointer,
                                 SyntaxNode count, Op op) {
  SyntaxNode bytes = operation(
      Op::Mul, kLong, {convert(std::move(count), kLong), pointeeSize(source)});
  return operation(op, kLong, {std::move(pointer), std::move(bytes)});
}

SyntaxNode SyntaxReader::conversion(const CastExpr &cast) {
  const Expr *source = cast.getSubExpr();
  if (cast.getCastKind() == CK_LValueToRValue && cast.getType()->isRecordType())
    return makeObject(cast);
  SyntaxNode value = expression(source);
  switch (cast.getCastKind()) {
  case CK_LValueToRValue:
    return load(source, std::move(value));
  case CK_NoOp:
  case CK_ToVoid:
  case CK_ArrayToPointerDecay:
  case CK_ConstructorConversion:
  case CK_UserDefinedConversion:
    return value;
  case CK_BitCast:
    if (!cast.getType()->isPointerType())
      break;
    return value;
  case CK_NullToPointer:
    return constant(kLong, 0);
  case CK_IntegralCast:
  case CK_IntegralToBoolean:
  case CK_IntegralToFloating:
  case CK_FloatingCast:
  case CK_FloatingToBoolean:
  case CK_FloatingToIntegral:
  case CK_PointerToBoolean:
    return convert(std::move(value), typeOf(cast.getType()));
  case CK_BaseToDerived:
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase: {
    bool isDownwards = cast.getCastKind() == CK_BaseToDerived;
    QualType derived = isDownwards ? cast.getType() : source->getType();
    const CXXRecordDecl *record = derived->getPointeeCXXRecordDecl();
    if (!record)
      record = derived->getAsCXXRecordDecl();
    std::int64_t bytes = 0;
    for (const CXXBaseSpecifier *step : cast.path()) {
      if (step->isVirtual() || record->isInvalidDecl())
        refuse("uses a virtual base class");
      const CXXRecordDecl *base = step->getType()->getAsCXXRecordDecl();
      bytes += context.getASTRecordLayout(record)
                   .getBaseClassOffset(base)
                   .getQuantity();
      record = base;
    }
    return operation(
        Op::Add, kLong,
        {std::move(value), constant(kLong, isDownwards ? -bytes : bytes)});
  }
  default:
    break;
  }
  refuse("converts to '" + cast.getType().getAsString() + "'");
}

/// `compute` gives the target's new value from its old one.
template <typename Compute>
SyntaxNode SyntaxReader::update(const Expr &whole, const Expr *target,
                                Compute compute) {
  SyntaxNode sequence = make(Sequence, {});
  int address = hold(expression(target), sequence);
  const auto *binary = dyn_cast<BinaryOperator>(&whole);
  int before = binary && binary->getOpcode() == BO_Assign
                   ? -1
                   : hold(load(target, valueOf(address)), sequence);
  int after =
      hold(convert(compute(before), typeOf(target->getType())), sequence);
  sequence.children.push_back(make(Assign, {valueOf(address), valueOf(after)}));
  sequence.children.back().name = nameOf(target);

  const auto *unary = dyn_cast<UnaryOperator>(&whole);
  sequence.children.push_back(valueOf(whole.isGLValue()             ? address
                                      : unary && unary->isPostfix() ? before
                                                                    : after));
  sequence.type = sequence.children.back().type;
  return sequence;
}

SyntaxNode SyntaxReader::unary(const UnaryOperator &unary) {
  const Expr *operand = unary.getSubExpr();
  if (unary.isIncrementDecrementOp())
    return update(unary, operand, [&](int before) {
      SyntaxNode one = constant(kLong, 1);
      if (!operand->getType()->isPointerType())
        one = convert(one, valueOf(before).type);
      return arithmetic(unary.isIncrementOp() ? BO_Add : BO_Sub, operand,
                        valueOf(before), one);
    });
  SyntaxNode value = expression(operand);
  CType type = value.type;
  switch (unary.getOpcode()) {
  case UO_AddrOf:
  case UO_Deref:
  case UO_Plus:
  case UO_Extension:
    return value;
  case UO_Minus:
    return type.isFloat()
               ? operation(Op::Function, type, {value}, kNegation)
               : operation(Op::Sub, type, {constant(type, 0), value});
  case UO_Not:
    return operation(Op::Xor, type, {value, constant(type, -1)});
  case UO_LNot:
    return convert(negate(convert(value, kBool)), typeOf(unary.getType()));
  default:
    refuse("uses the operator " +
           UnaryOperator::getOpcodeStr(unary.getOpcode()).str());
  }
}

/// `source` is the left operand, for its type.
SyntaxNode SyntaxReader::arithmetic(BinaryOperatorKind opcode,
                                    const Expr *source, SyntaxNode left,
                                    SyntaxNode right) {
  static const std::map<BinaryOperatorKind, Op> ops = {
      {BO_Add, Op::Add},      {BO_Sub, Op::Sub},      {BO_Mul, Op::Mul},
      {BO_Div, Op::Div},      {BO_Rem, Op::Rem},      {BO_And, Op::And},
      {BO_Or, Op::Or},        {BO_Xor, Op::Xor},      {BO_Shl, Op::Shl},
      {BO_Shr, Op::Shr},      {BO_LT, Op::Less},      {BO_GT, Op::Less},
      {BO_LE, Op::LessEqual}, {BO_GE, Op::LessEqual}, {BO_EQ, Op::Equal},
      {BO_NE, Op::NotEqual}};
  auto found = ops.find(opcode);
  if (found == ops.end())
    refuse("uses the operator " + BinaryOperator::getOpcodeStr(opcode).str());
  if (source->getType()->isPointerType() &&
      BinaryOperator::isAdditiveOp(opcode))
    return advance(source, std::move(left), std::move(right), found->second);
  right = convert(std::move(right), left.type);
  if (opcode == BO_GT || opcode == BO_GE)
    std::swap(left, right);
  CType type = BinaryOperator::isComparisonOp(opcode) ? kBool : left.type;
  return operation(found->second, type, {std::move(left), std::move(right)});
}

SyntaxNode SyntaxReader::binary(const BinaryOperator &binary) {
  const Expr *left = binary.getLHS();
  const Expr *right = binary.getRHS();
  BinaryOperatorKind opcode = binary.getOpcode();
  if (binary.isAssignmentOp()) {
    // C++ evaluates the right side first.
    SyntaxNode sequence = make(Sequence, {});
    int operand = hold(expression(right), sequence);
    sequence.children.push_back(update(binary, left, [&](int before) {
      const auto *compound = dyn_cast<CompoundAssignOperator>(&binary);
      if (!compound)
        return valueOf(operand);
      return arithmetic(
          BinaryOperator::getOpForCompoundAssignment(opcode), left,
          convert(valueOf(before), typeOf(compound->getComputationLHSType())),
          valueOf(operand));
    }));
    sequence.type = sequence.children.back().type;
    return sequence;
  }
  if (binary.isCommaOp())
    return make(Sequence, {expression(left), expression(right)});

  CType type = typeOf(binary.getType());
  if (opcode == BO_LAnd)
    return convert(
        operation(Op::Select, kBool,
                  {condition(left), condition(right), constant(kBool, 0)}),
        type);
  if (opcode == BO_LOr)
    return convert(
        operation(Op::Select, kBool,
                  {condition(left), constant(kBool, 1), condition(right)}),
        type);
  if (binary.isAdditiveOp() && right->getType()->isPointerType()) {
    if (opcode == BO_Sub)
      return operation(
          Op::Div, kLong,
          {operation(Op::Sub, kLong, {expression(left), expression(right)}),
           pointeeSize(left)});
    std::swap(left, right);
  }
  SyntaxNode first = expression(left);
  return convert(arithmetic(opcode, left, std::move(first), expression(right)),
                 type);
}

SyntaxNode SyntaxReader::conditional(const ConditionalOperator &conditional) {
  const Expr *ifTrue = conditional.getTrueExpr();
  const Expr *ifFalse = conditional.getFalseExpr();
  SyntaxNode test = condition(conditional.getCond());
  if (neverReturns(ifFalse))
    return make(Sequence, {make(Require, {test}), expression(ifTrue)});
  if (neverReturns(ifTrue))
    return make(Sequence, {make(Require, {negate(test)}), expression(ifFalse)});
  SyntaxNode first = expression(ifTrue);
  return operation(Op::Select, first.type, {test, first, expression(ifFalse)});
}

SyntaxNode SyntaxReader::member(const MemberExpr &member) {
  const auto *field = dyn_cast<FieldDecl>(member.getMemberDecl());
  std::string name = member.getMemberDecl()->getNameAsString();
  if (!field || field->isBitField() || field->getParent()->isInvalidDecl())
    refuse("uses '" + name + "', which is no plain member of an object");
  if (frames.size() == 1)
    syntax.objectNames.insert(name);
  auto bytes = static_cast<std::int64_t>(context.getFieldOffset(field) / 8);
  SyntaxNode address = operation(
      Op::Add, kLong, {expression(member.getBase()), constant(kLong, bytes)});
  return field->getType()->isReferenceType()
             ? operation(Op::Load, kLong, {address})
             : address;
}

SyntaxNode SyntaxReader::expression(const Expr *source) {
  source = source->IgnoreParens();
  if (source->containsErrors())
    refuse("uses code that Clang cannot parse");
  if (frames.size() == 1 && source->getExprLoc().isFileID() &&
      context.getSourceManager().isWrittenInMainFile(source->getExprLoc()))
    offset = context.getSourceManager().getFileOffset(source->getExprLoc());
  if (std::optional<SyntaxNode> folded = fold(source))
    return *folded;

  if (const auto *cast = dyn_cast<CastExpr>(source))
    return conversion(*cast);
  if (const auto *name = dyn_cast<DeclRefExpr>(source))
    return reference(*name);
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(source)) {
    if (!subscript->getBase()->getType()->isPointerType())
      refuse("uses a vector type");
    SyntaxNode base = expression(subscript->getBase());
    return advance(subscript->getBase(), std::move(base),
                   expression(subscript->getIdx()), Op::Add);
  }
  if (const auto *op = dyn_cast<UnaryOperator>(source))
    return unary(*op);
  if (const auto *op = dyn_cast<BinaryOperator>(source))
    return binary(*op);
  if (const auto *op = dyn_cast<ConditionalOperator>(source))
    return conditional(*op);
  if (const auto *access = dyn_cast<MemberExpr>(source))
    return member(*access);
  if (const auto *invocation = dyn_cast<CallExpr>(source))
    return call(*invocation);
  if (isa<CXXThisExpr>(source))
    return frames.back().self >= 0
               ? valueOf(frames.back().self)
               : operation(Op::Load, kLong, {outer("this", "this", kLong)});
  if (isa<CXXNullPtrLiteralExpr, GNUNullExpr>(source))
    return constant(kLong, 0);
  if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(source)) {
    if (temporary->getType()->isRecordType())
      return expression(temporary->getSubExpr());
    SyntaxNode sequence = make(Sequence, {});
    int variable = hold(convert(expression(temporary->getSubExpr()),
                                typeOf(temporary->getType())),
                        sequence);
    sequence.children.push_back(slot(variable));
    return sequence;
  }
  if (const auto *full = dyn_cast<FullExpr>(source))
    return expression(full->getSubExpr());
  if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(source))
    return expression(argument->getExpr());
  if (const auto *list = dyn_cast<InitListExpr>(source);
      list && list->isTransparent())
    return expression(list->getInit(0));
  if (const auto *block = dyn_cast<StmtExpr>(source);
      block && block->getType()->isVoidType() &&
      !leavesEarly(block->getSubStmt()))
    return statement(block->getSubStmt());
  if (source->getType()->isRecordType() &&
      isa<CXXConstructExpr, InitListExpr, ImplicitValueInitExpr>(source))
    return makeObject(*source);
  if (const auto *literal = dyn_cast<CompoundLiteralExpr>(source);
      literal && literal->getType()->isRecordType())
    return expression(literal->getInitializer());
  if (source->getType()->isRecordType())
    refuse("makes an object of type '" + source->getType().getAsString() + "'");
  refuse(std::string("has an expression of the kind ") +
         source->getStmtClassName());
}

} // namespace hetero::cc
