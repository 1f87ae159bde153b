// One block of a large product takes seconds, so asking between blocks would
// not do. A loop's last block becomes:
//
//   if (--poll->countdown < 0 && poll->shouldStop(poll)) return;
//   continue;

#include "codegen/host/Polls.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

/// The loops over tiles, over K steps and over one side of a tile. Those inside
/// them are short and hot.
constexpr unsigned kDeepestPolledLoop = 3;

void addPoll(Block *latch, Value poll, Block *exit) {
  Operation *branch = latch->getTerminator();
  ImplicitLocOpBuilder builder(branch->getLoc(), branch->getContext());
  Block *next = latch->splitBlock(branch), *ask = builder.createBlock(exit);
  Type i32 = builder.getI32Type(), i8 = builder.getI8Type();
  Type pointer = poll.getType();
  auto isTrue = [&](LLVM::ICmpPredicate predicate, Value value) -> Value {
    return LLVM::ICmpOp::create(
        builder, predicate, value,
        LLVM::ConstantOp::create(builder, value.getType(), 0));
  };

  builder.setInsertionPointToEnd(latch);
  Value countdown =
      LLVM::SubOp::create(builder, LLVM::LoadOp::create(builder, i32, poll),
                          LLVM::ConstantOp::create(builder, i32, 1));
  LLVM::StoreOp::create(builder, countdown, poll);
  // The weights keep the spills around the call out of the loop's usual path.
  LLVM::CondBrOp::create(builder, isTrue(LLVM::ICmpPredicate::slt, countdown),
                         ask, ValueRange{}, next, ValueRange{},
                         std::pair<uint32_t, uint32_t>(1, 1 << 20));

  builder.setInsertionPointToEnd(ask);
  Value shouldStop =
      LLVM::LoadOp::create(builder, pointer,
                           LLVM::GEPOp::create(builder, pointer, pointer, poll,
                                               ArrayRef<LLVM::GEPArg>{1}));
  auto call =
      LLVM::CallOp::create(builder, LLVM::LLVMFunctionType::get(i8, pointer),
                           ValueRange{shouldStop, poll});
  LLVM::CondBrOp::create(
      builder, isTrue(LLVM::ICmpPredicate::ne, call.getResult()), exit, next);
}

} // namespace

void addPolls(LLVM::LLVMFuncOp kernel, Value poll) {
  Region &body = kernel.getBody();
  if (body.hasOneBlock())
    return;
  DominanceInfo dominance(kernel);
  CFGLoopInfo loops(dominance.getDomTree(&body));
  SmallVector<Block *> latches;
  for (CFGLoop *loop : loops.getLoopsInPreorder())
    if (!loop->isInnermost() && loop->getLoopDepth() <= kDeepestPolledLoop)
      loop->getLoopLatches(latches);
  if (latches.empty())
    return;
  OpBuilder builder(kernel);
  Block *exit = builder.createBlock(&body, body.end());
  LLVM::ReturnOp::create(builder, kernel.getLoc(), ValueRange{});
  for (Block *latch : latches)
    addPoll(latch, poll, exit);
}

} // namespace hetero::codegen
