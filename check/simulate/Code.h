// A region as a flat list of instructions, so that a thread which has to wait
// is no more than its registers and a place in that list.

#ifndef HETERO_CHECK_SIMULATE_CODE_H
#define HETERO_CHECK_SIMULATE_CODE_H

#include "check/simulate/Machine.h"
#include "hetero/Error.h"

#include "llvm/ADT/FunctionExtras.h"

namespace hetero::simulate {

using Action = llvm::unique_function<void(Thread &) const>;

struct TranslatedOp {
  Action run;
  mlir::Operation *op = nullptr;
};

struct Code {
  mlir::Operation *root = nullptr;
  std::vector<TranslatedOp> instructions;
  size_t registers = 0;
  int64_t sharedBytes = 0; ///< Of its buffers and its ring.
  Ring ring;
};

/// `file:line:column: error: 'op' message`
std::string describe(mlir::Operation *op, const llvm::Twine &message);
[[noreturn]] void fail(mlir::Operation *op, const llvm::Twine &message);

/// A value takes one register for each element, in row-major order. This is the
/// number of the first.
using RegisterNumber = size_t;
using Registers = llvm::SmallVector<RegisterNumber>;

size_t lanesOf(mlir::Type type);

/// The values of `registers`, which hold i32s.
Indices readIndices(const Thread &thread, const Registers &registers);

/// The body of a map or an epilogue, which another instruction runs.
struct ScalarBody {
  /// Its arguments must have been written.
  Word run(Thread &thread) const;

  Registers arguments;
  RegisterNumber result = 0;
  size_t begin = 0, end = 0;
};

class Translator {
public:
  /// The arguments of `root`'s region get the first registers.
  static Code translate(mlir::Operation *root);

  RegisterNumber operator()(mlir::Value value);
  Registers operator()(mlir::ValueRange values);
  /// Adds an instruction for the op in hand, and gives its place.
  size_t emit(Action action = {});
  /// Fills in an instruction once its jumps are known.
  void patch(size_t place, Action action);
  size_t here() const { return code.instructions.size(); }
  /// Emits one instruction that gives the op's result.
  template <typename Compute>
  void define(Compute compute) {
    emit([compute = std::move(compute), to = (*this)(op->getResult(0))](
             Thread &thread) { thread[to] = compute(thread); });
  }
  /// Emits a copy of the elements of all `from`, in order, to those of `to`.
  void move(mlir::ValueRange from, mlir::ValueRange to);

  /// All but the terminator.
  void translateBlock(mlir::Block &block);
  ScalarBody translateScalarCode(mlir::Block &block);
  /// Gives the address of so many bytes of shared memory.
  int64_t allocateShared(int64_t bytes);

  Code code;

private:
  bool translateControlFlow();

  mlir::Operation *op = nullptr;
  llvm::DenseMap<mlir::Value, RegisterNumber> registers;
};

/// Where `memory[index]` is, for a thread.
struct ElementAddress {
  ElementAddress(Translator &translator, mlir::Value memory, mlir::Value index);
  Word operator()(const Thread &thread) const {
    return thread[memory] + thread[index] * bytes;
  }

  RegisterNumber memory, index;
  int64_t bytes;
};

// Each gives false for an op that is not of its kind.
bool translateScalarOp(Translator &translator, mlir::Operation *op);
bool translateTensorOp(Translator &translator, mlir::Operation *op);
bool translateViewOp(Translator &translator, mlir::Operation *op);
bool translateBlockOp(Translator &translator, mlir::Operation *op);
bool translateReduceOp(Translator &translator, mlir::Operation *op);
bool translateRingOp(Translator &translator, mlir::Operation *op);
bool translateThreadOp(Translator &translator, mlir::Operation *op);
bool translateTensorCoreOp(Translator &translator, mlir::Operation *op);
bool translateCoopMatrixOp(Translator &translator, mlir::Operation *op);

/// Calls the `Handlers::translate` that takes `op`, if it is one of `Ops`.
template <typename... Ops, typename Handlers>
bool dispatch(mlir::Operation *op, Handlers handlers) {
  return (
      (mlir::isa<Ops>(op) && (handlers.translate(mlir::cast<Ops>(op)), true)) ||
      ...);
}

/// How many clusters a persistent kernel gets: so few that even a small problem
/// takes a block through several tiles.
inline constexpr int64_t kResidentClusters = 2;

} // namespace hetero::simulate

#endif // HETERO_CHECK_SIMULATE_CODE_H
