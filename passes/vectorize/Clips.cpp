// A clipped view has one size of its own, and all else from the view that it
// clips. So the code that checks a view's edges checks the clip's too.

#include "passes/vectorize/Clips.h"

#include "passes/Int.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace hetero::passes {

/// What `user` asks of `clip`, unless the view that it clips must be asked.
static Value findAnswer(tile::ClipOp clip, Operation *user) {
  if (auto dim = dyn_cast<tile::DimOp>(user);
      dim && dim.getAxis() == clip.getAxis())
    return clip.getEnd();
  auto stride = dyn_cast<tile::StrideOp>(user);
  int64_t unit = clip.getView().getType().getLayout().getUnit();
  if (!stride || unit < 0 || stride.getAxisAttr().getInt() != unit)
    return {};
  Builder builder(user->getLoc(), user);
  return Int(builder, 1).toI64();
}

void lowerClips(tile::KernelOp kernel) {
  // Last first, since a diagonal is clipped twice.
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](tile::ClipOp clip) {
    for (Operation *user : clip->getUsers())
      if (Value answer = findAnswer(clip, user))
        user->getResult(0).replaceAllUsesWith(answer);
    for (Operation *user : llvm::to_vector(clip->getUsers()))
      if (isOpTriviallyDead(user))
        user->erase();
    clip.replaceAllUsesWith(clip.getView());
    clip.erase();
  });
}

} // namespace hetero::passes
