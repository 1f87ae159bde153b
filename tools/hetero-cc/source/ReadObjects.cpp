// Small objects that the nest makes, such as the row that a matrix class
// returns by value, or a `std::span`. Each becomes one variable for each of its
// scalars. An expression that makes one gives the address of the first, and
// Dataflow.cpp finds the others from that by their offsets.

#include "tools/hetero-cc/source/SyntaxReader.h"

#include "clang/AST/RecordLayout.h"

using namespace clang;

namespace hetero::cc {

using enum SyntaxNode::Kind;

namespace {

constexpr std::size_t kMaxScalars = 16;

/// A base or a member.
struct Subobject {
  std::int64_t offset;
  QualType type;
  const FieldDecl *field = nullptr;
};

/// In the order in which they are initialised.
std::vector<Subobject> subobjectsOf(const ASTContext &context, QualType type) {
  const RecordDecl *record = type->getAsRecordDecl();
  const ASTRecordLayout &layout = context.getASTRecordLayout(record);
  std::vector<Subobject> parts;
  if (const auto *derived = dyn_cast<CXXRecordDecl>(record))
    for (const CXXBaseSpecifier &base : derived->bases())
      parts.push_back(
          {layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl())
               .getQuantity(),
           base.getType()});
  for (const FieldDecl *field : record->fields())
    parts.push_back(
        {static_cast<std::int64_t>(context.getFieldOffset(field) / 8),
         field->getType(), field});
  return parts;
}

/// Appends the scalars of `object`, and says whether those are all it has.
bool findScalars(const ASTContext &context, const Subobject &object,
                 std::vector<Subobject> &scalars) {
  QualType type = object.type;
  if (type.isVolatileQualified() ||
      (object.field && object.field->isBitField()))
    return false;
  if (type->isReferenceType() || type->isPointerType() ||
      ((type->isIntegralOrEnumerationType() || type->isRealFloatingType()) &&
       context.getTypeSize(type) <= 64)) {
    scalars.push_back(object);
    return scalars.size() <= kMaxScalars;
  }
  const RecordDecl *record = type->getAsRecordDecl();
  if (!record || record->isInvalidDecl() || record->isUnion() ||
      record->isLambda() || !type.isTriviallyCopyableType(context))
    return false;
  return llvm::all_of(subobjectsOf(context, type), [&](Subobject part) {
    part.offset += object.offset;
    return findScalars(context, part, scalars);
  });
}

std::vector<Subobject> scalarsOf(const ASTContext &context, QualType type) {
  std::vector<Subobject> scalars;
  findScalars(context, {0, type}, scalars);
  return scalars;
}

} // namespace

bool SyntaxReader::isSmallObject(QualType type) const {
  std::vector<Subobject> scalars;
  return type->isRecordType() && findScalars(context, {0, type}, scalars);
}

CType SyntaxReader::heldTypeOf(QualType type) const {
  return type->isReferenceType() || isSmallObject(type) ? kLong : typeOf(type);
}

SyntaxNode SyntaxReader::addressIn(int holder, std::int64_t bytes) const {
  return operation(Op::Add, kLong, {valueOf(holder), constant(kLong, bytes)});
}

/// Gives a new variable that holds the address of a new object.
int SyntaxReader::declareObject(QualType type, bool isZeroed,
                                SyntaxNode &sequence) {
  if (!isSmallObject(type))
    refuse("makes an object of type '" + type.getAsString() + "'");
  std::vector<Subobject> scalars = scalarsOf(context, type);
  if (scalars.empty() || scalars.front().offset != 0)
    scalars.insert(scalars.begin(), {0, context.CharTy});
  auto first = static_cast<int>(syntax.variables.size());
  for (const Subobject &scalar : scalars) {
    CType held = heldTypeOf(scalar.type);
    int variable =
        addVariable(scalar.field ? scalar.field->getName() : "", held);
    syntax.variables[variable].object = first;
    syntax.variables[variable].offset = scalar.offset;
    SyntaxNode &start =
        sequence.children.emplace_back(make(Declare, {}, variable));
    if (isZeroed)
      start.children = {constant(held, 0)};
  }
  return hold(slot(first), sequence);
}

/// `value` is a scalar, or else the address of an object to copy.
void SyntaxReader::initialize(int holder, std::int64_t bytes, QualType type,
                              SyntaxNode value, SyntaxNode &sequence) {
  int source = hold(convert(std::move(value), heldTypeOf(type)), sequence);
  for (const Subobject &scalar : scalarsOf(context, type)) {
    SyntaxNode part = valueOf(source);
    if (type->isRecordType()) {
      part = operation(Op::Load, heldTypeOf(scalar.type),
                       {addressIn(source, scalar.offset)});
      part.name = scalar.field->getNameAsString();
    }
    sequence.children.push_back(make(
        Assign, {addressIn(holder, bytes + scalar.offset), std::move(part)}));
  }
}

/// Inlines a constructor, for the object whose address `holder` has.
void SyntaxReader::construct(const CXXConstructExpr &call, int holder,
                             SyntaxNode &sequence) {
  const FunctionDecl *callee = call.getConstructor();
  Frame frame = enter(callee, {call.getArgs(), call.getNumArgs()}, sequence);
  frame.self = holder;
  frames.push_back(std::move(frame));
  const auto *constructor = cast<CXXConstructorDecl>(frames.back().callee);
  std::vector<Subobject> parts = subobjectsOf(context, call.getType());
  parts.push_back({0, call.getType()});
  for (const CXXCtorInitializer *each : constructor->inits()) {
    const Expr *initial = each->getInit();
    auto part = llvm::find_if(parts, [&](const Subobject &own) {
      return each->isAnyMemberInitializer()
                 ? own.field == each->getAnyMember()
                 : !own.field && context.hasSameUnqualifiedType(
                                     own.type, initial->getType());
    });
    if (part == parts.end())
      refuse("initialises a member that has no name");
    if (const auto *stated = dyn_cast<CXXDefaultInitExpr>(initial))
      initial = stated->getExpr();
    initialize(holder, part->offset, part->type, expression(initial), sequence);
  }
  sequence.children.push_back(statement(constructor->getBody()));
  frames.pop_back();
}

SyntaxNode SyntaxReader::makeObject(const Expr &source) {
  QualType type = source.getType();
  const auto *call = dyn_cast<CXXConstructExpr>(&source);
  SyntaxNode sequence = make(Sequence, {});
  int holder = declareObject(type,
                             isa<ImplicitValueInitExpr>(source) ||
                                 (call && call->requiresZeroInitialization()),
                             sequence);
  if (const Expr *original = copiedObject(&source)) {
    initialize(holder, 0, type, expression(original), sequence);
  } else if (const auto *list = dyn_cast<InitListExpr>(&source)) {
    for (auto [part, initial] :
         llvm::zip(subobjectsOf(context, type), list->inits()))
      initialize(holder, part.offset, part.type, expression(initial), sequence);
  } else if (call && !call->getConstructor()->isTrivial()) {
    construct(*call, holder, sequence);
  }
  return make(Sequence, {std::move(sequence), valueOf(holder)});
}

} // namespace hetero::cc
