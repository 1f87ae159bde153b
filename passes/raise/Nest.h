// What a run of loop nests does, as a list of statements: one for each store.

#ifndef HETERO_PASSES_RAISE_NEST_H
#define HETERO_PASSES_RAISE_NEST_H

#include "passes/raise/Sums.h"

#include "llvm/ADT/SetVector.h"

namespace hetero::raise {

/// A memref or a tensor. One that is allocated in a loop gets a leading axis
/// for each loop around it, so that every iteration has its own.
struct NestArray {
  mlir::Value root;
  Polynomials sizes, leadingSubscripts;
  std::string name; ///< For messages.
  bool isInLoop = false;
};

struct ArrayAccess {
  mlir::Operation *op;
  const NestArray *array;
  Polynomials subscripts;
  ScopePath path;
  size_t order; ///< In the text.
};

using Accesses = llvm::SetVector<const ArrayAccess *>;

struct NestStatement {
  NestStatement(const ArrayAccess *store, mlir::Value value)
      : store(store), value(value) {}

  /// Null for a scalar that other ops than the nests' use.
  const ArrayAccess *store;
  mlir::Value value;
  /// For an update such as `c[i] += x`, the load of `c[i]` and the rest.
  const ArrayAccess *accumulator = nullptr;
  Sum update;
  /// The other loads that it needs.
  Accesses loads;
  /// For each load, the number of statements that have run when it reads.
  llvm::DenseMap<const ArrayAccess *, size_t> versions;
};

class Nest {
public:
  explicit Nest(Output &output) : output(output), scopes(output) {}

  /// Reads `ops`, which follow each other at the top of a function.
  void read(llvm::ArrayRef<mlir::Operation *> ops);

  const ArrayAccess &accessOf(mlir::Operation *op) { return *accesses.at(op); }
  const Sum &sumOf(mlir::Value loopResult) { return sums.at(loopResult); }
  /// The loads that a term needs.
  Accesses loadsOf(const Summand &term);

  Output &output;
  Scopes scopes;
  std::vector<NestStatement> statements;

private:
  struct Demand;

  void readOp(mlir::Operation *op);
  void readAccess(mlir::Operation *op, mlir::Value array,
                  mlir::ValueRange indices);
  const NestArray *readArray(mlir::Value root);
  void readStatement(NestStatement &statement);
  void demand(mlir::Value value, Demand &found);
  void demand(const Summand &term, Demand &found);
  void demand(llvm::ArrayRef<const Scope *> path, Demand &found);

  llvm::DenseMap<mlir::Value, std::unique_ptr<NestArray>> arrays;
  llvm::DenseMap<mlir::Operation *, std::unique_ptr<ArrayAccess>> accesses;
  llvm::DenseMap<mlir::Value, Sum> sums;
};

/// Whether `op` is a scalar op of `arith` or `math`.
bool isScalarArithmetic(mlir::Operation *op);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_NEST_H
