#include "compiler/source/Nesting.h"

#include "dialects/hetero/Limits.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/Support/FormatVariadic.h"

#include <csignal>
#include <sys/resource.h>

using namespace mlir;

namespace hetero::compiler {
namespace {

/// Of an attribute, a type or an affine expression, written out in full.
struct Extent {
  int64_t depth = 1, parts = 1;

  [[nodiscard]] bool fits() const {
    return depth <= ir::kMaxNesting && parts <= ir::kMaxAttributeParts;
  }
};

/// Meets each shared part once, and recurses no deeper than the limit.
class Measurer {
public:
  /// The first of the attributes, types and locations of `op` that does not
  /// fit.
  std::optional<Extent> findExcess(Operation *op) {
    SmallVector<Extent> extents = {measure(op->getAttrDictionary()),
                                   measure(LocationAttr(op->getLoc()))};
    for (Type type : op->getResultTypes())
      extents.push_back(measure(type));
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (Value argument : block.getArguments())
          extents.append({measure(argument.getType()),
                          measure(LocationAttr(argument.getLoc()))});
    const Extent *excess =
        llvm::find_if_not(extents, std::mem_fn(&Extent::fits));
    return excess == extents.end() ? std::nullopt : std::optional(*excess);
  }

private:
  static void forEachPart(Type type, auto visit) {
    type.walkImmediateSubElements(visit, visit);
  }
  static void forEachPart(Attribute attribute, auto visit) {
    attribute.walkImmediateSubElements(visit, visit);
    if (auto map = dyn_cast<AffineMapAttr>(attribute))
      llvm::for_each(map.getValue().getResults(), visit);
    if (auto set = dyn_cast<IntegerSetAttr>(attribute))
      llvm::for_each(set.getValue().getConstraints(), visit);
  }
  static void forEachPart(AffineExpr expression, auto visit) {
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(expression)) {
      visit(binary.getLHS());
      visit(binary.getRHS());
    }
  }

  template <typename Node>
  Extent measure(Node node, int64_t level = 0) {
    if (level > ir::kMaxNesting)
      return {.depth = level};
    if (auto found = known.find(node.getAsOpaquePointer());
        found != known.end())
      return found->second;
    Extent whole;
    forEachPart(node, [&](auto part) {
      if (!part || !whole.fits())
        return;
      Extent inner = measure(part, level + 1);
      whole = {std::max(whole.depth, inner.depth + 1),
               whole.parts + inner.parts};
    });
    return known[node.getAsOpaquePointer()] = whole;
  }

  DenseMap<const void *, Extent> known;
};

/// What the handler of `onStackOverflow` needs.
struct StackWatch {
  void (*report)();
  uintptr_t top, bytes;
  struct sigaction previous;
} watch;

void handleFault(int, siginfo_t *fault, void *) {
  // The last frame may reach some way past the limit.
  constexpr uintptr_t kSlackBytes = 1 << 20;
  if (watch.top - reinterpret_cast<uintptr_t>(fault->si_addr) <=
      watch.bytes + kSlackBytes)
    watch.report();
  // The instruction faults again, and then takes its usual course.
  sigaction(SIGSEGV, &watch.previous, nullptr);
}

} // namespace

std::string nestsTooDeeply(const Twine &place) {
  return llvm::formatv("{0}: error: the program nests more than {1} deep",
                       place, ir::kMaxNesting);
}

void onStackOverflow(void (*report)()) {
  rlimit limit = {};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return;
  watch = {.report = report,
           .top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)),
           .bytes = limit.rlim_cur};
  static std::array<char, 1 << 18> spare;
  stack_t stack = {.ss_sp = spare.data(), .ss_size = spare.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = handleFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &watch.previous);
}

std::optional<std::string> findDeepNesting(Operation *root, StringRef name) {
  Measurer measurer;
  SmallVector<Operation *> level = {root};
  for (int64_t depth = 0; !level.empty(); ++depth)
    for (Operation *op : std::exchange(level, {})) {
      std::optional<Extent> excess = measurer.findExcess(op);
      if (depth > ir::kMaxNesting ||
          (excess && excess->depth > ir::kMaxNesting))
        return nestsTooDeeply(name);
      if (excess)
        return llvm::formatv(
            "{0}: error: a '{1}' has an attribute or type of "
            "more than {2} parts, with its aliases written out",
            name, op->getName(), ir::kMaxAttributeParts);
      for (Region &region : op->getRegions())
        llvm::append_range(level, llvm::make_pointer_range(region.getOps()));
    }
  return std::nullopt;
}

} // namespace hetero::compiler
