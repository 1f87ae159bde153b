#include "dialects/tile/Names.h"

#include "dialects/tile/TileOps.h"
#include "dialects/tile/ValueNames.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace hetero::tile {
namespace {

/// As in `view_Dx96xf32`, where D is a dynamic size.
std::string withShape(StringRef kind, ShapedType type) {
  std::string alias = kind.str() + "_";
  for (int64_t size : type.getShape())
    alias += ShapedType::isDynamic(size) ? "Dx" : std::to_string(size) + "x";
  llvm::raw_string_ostream(alias) << type.getElementType();
  return alias;
}

std::string aliasOf(Type type) {
  if (auto view = dyn_cast<ViewType>(type))
    return withShape("view", view.getTensor());
  if (auto buffer = dyn_cast<BufferType>(type))
    return withShape("buffer", buffer.getTile());
  if (auto registers = dyn_cast<RegistersType>(type)) {
    LayoutRole role = registers.getLayout().getRole();
    return withShape(
        role == LayoutRole::Accumulator ? "acc" : stringifyLayoutRole(role),
        registers);
  }
  if (auto memory = dyn_cast<MemRefType>(type);
      memory && gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(memory))
    return withShape("shared", memory);
  return isa<RingType>(type) ? "ring" : "";
}

template <typename Element>
bool isListOf(Attribute attribute) {
  auto list = dyn_cast<ArrayAttr>(attribute);
  return list && !list.empty() && llvm::all_of(list, llvm::IsaPred<Element>);
}

std::string aliasOf(Attribute attribute) {
  if (auto schedule = dyn_cast<ir::ScheduleAttr>(attribute)) {
    auto [m, n, k] = schedule.getValue().tile;
    return llvm::formatv("schedule_{0}x{1}x{2}", m, n, k);
  }
  if (auto view = dyn_cast<ir::ViewAttr>(attribute)) {
    std::string alias = view.getUnit() < 0
                            ? "view_strided"
                            : "view_unit" + std::to_string(view.getUnit());
    if (view.getAligned())
      alias += view.getWhole() ? "_whole" : "_aligned";
    return alias;
  }
  if (auto fields = dyn_cast<DictionaryAttr>(attribute);
      fields && fields.contains("inputs") && fields.contains("outputs"))
    return "signature";
  if (isListOf<ArgumentAttr>(attribute))
    return "arguments";
  if (isListOf<GridAxisAttr>(attribute))
    return "grid";
  return isa<BoxAttr>(attribute) ? "box" : "";
}

/// The printer asks every dialect about every type and attribute, so one
/// dialect can answer for all.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  static AliasResult offer(const std::string &alias, raw_ostream &out) {
    out << alias;
    return alias.empty() ? AliasResult::NoAlias : AliasResult::FinalAlias;
  }
  AliasResult getAlias(Type type, raw_ostream &out) const override {
    return offer(aliasOf(type), out);
  }
  AliasResult getAlias(Attribute attribute, raw_ostream &out) const override {
    return offer(aliasOf(attribute), out);
  }
};

/// Serves any op that has no names of its own.
struct ValueNames : OpAsmOpInterface::FallbackModel<ValueNames> {
  /// Neighbours of one name print as a pack, such as `%acc:16`.
  void getAsmResultNames(Operation *op, OpAsmSetValueNameFn setName) const {
    StringRef previous;
    for (OpResult result : op->getResults())
      if (StringRef name = nameOf(result);
          name != std::exchange(previous, name))
        setName(result, name);
  }
  void getAsmBlockArgumentNames(Operation *, Region &region,
                                OpAsmSetValueNameFn setName) const {
    nameArguments(region, setName);
  }
  void getAsmBlockNames(Operation *, OpAsmSetBlockNameFn) const {}
  static StringRef getDefaultDialect() { return ""; }
};

/// An extension that requires no dialect is applied to every one that is
/// loaded.
struct NamesExtension : DialectExtensionBase {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NamesExtension)

  NamesExtension() : DialectExtensionBase({}) {}

  void apply(MLIRContext *context,
             MutableArrayRef<Dialect *> dialects) const override {
    static constexpr std::array<StringRef, 8> kNamed = {
        "arith", "gpu", "hetero", "math", "memref", "scf", "tile", "vector"};
    for (Dialect *dialect : dialects) {
      if (isa<ir::HeteroDialect>(dialect))
        dialect->addInterfaces<Aliases>();
      if (!llvm::is_contained(kNamed, dialect->getNamespace()))
        continue;
      for (RegisteredOperationName op : context->getRegisteredOperations())
        if (&op.getDialect() == dialect && !op.hasInterface<OpAsmOpInterface>())
          op.attachInterface<ValueNames>();
    }
  }
  std::unique_ptr<DialectExtensionBase> clone() const override {
    return std::make_unique<NamesExtension>();
  }
};

} // namespace

void registerNames(DialectRegistry &registry) {
  registry.addExtension(TypeID::get<NamesExtension>(),
                        std::make_unique<NamesExtension>());
}

void useNames(MLIRContext &context) {
  DialectRegistry registry;
  registerNames(registry);
  context.appendDialectRegistry(registry);
}

} // namespace hetero::tile
