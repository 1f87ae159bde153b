#include "test/device/harness/RandomCase.h"

#include "test/device/harness/Epilogues.h"

namespace hetero::test {
namespace {

void drawForm(Dice &dice, Case &test) {
  if (test.shape.batch && dice.oneIn(2)) {
    test.form = dice.oneOf({Form::OneA, Form::OneB});
  } else if (dice.oneIn(8)) {
    test.form = dice.oneOf({Form::MatrixVector, Form::VectorMatrix});
    (test.form == Form::MatrixVector ? test.shape.n : test.shape.m) = 1;
  }
}

void drawArithmetic(Dice &dice, Case &test) {
  if (dice.oneIn(3))
    test.alpha = dice.between(-2, 2);
  if (dice.oneIn(3)) {
    test.beta = dice.between(-2, 2);
    test.update = dice.oneOf({Update::Apart, Update::InPlace});
  }
  Epilogue epilogue = dice.from(allEpilogues());
  bool isVector =
      test.form == Form::MatrixVector || test.form == Form::VectorMatrix;
  bool applies = (isFloat(test.types.result) || !epilogue.isRounded) &&
                 !(isVector && epilogue.mlir.find('$') != std::string::npos);
  if (applies && dice.oneIn(2))
    test.epilogue = epilogue.name;
}

} // namespace

int64_t drawSize(Dice &dice, int64_t largest) {
  if (dice.oneIn(2))
    return dice.between(1, dice.oneOf<int64_t>({9, 70, largest}));
  int64_t size = dice.oneOf({16, 32, 64, 128, 256});
  size += dice.oneOf({-1, 0, 0, 1, 8});
  return size <= largest ? size : drawSize(dice, largest);
}

View drawView(Dice &dice) {
  if (dice.oneIn(2))
    return {};
  return {.pitch = dice.oneOf({Pitch::Dense, Pitch::Aligned, Pitch::Odd}),
          .columnMajor = dice.oneIn(2),
          .offset = dice.oneOf({0, 0, 1, 4, 16}),
          .step = dice.oneIn(8) ? 2 : 1,
          .reversed = dice.oneIn(8)};
}

Case drawCase(Dice &dice, int64_t largestSize) {
  Case test;
  test.types = dice.oneOf({kF32, kF32, kBf16, kBf16, kF16, kF64, kTf32, kF32x,
                           kE4m3, kE5m2, kI8, kI32, Types{U8, I8, I32},
                           Types{BF16, I8, BF16}, Types{F16, F16, F32}});
  test.shape = {drawSize(dice, largestSize), drawSize(dice, largestSize),
                drawSize(dice, largestSize), "drawn"};
  test.shape.k *= dice.oneOf({1, 1, 1, 5});
  if (dice.oneIn(4))
    test.shape.batch = dice.between(1, 4);
  test.layout = dice.from(kLayouts);
  test.staticSizes = dice.oneIn(4);
  drawForm(dice, test);
  for (View *view : {&test.a, &test.b, &test.extras, &test.result})
    *view = drawView(dice);
  drawArithmetic(dice, test);
  test.workspace = dice.oneIn(4)
                       ? dice.oneOf({Workspace::Queue, Workspace::None})
                       : Workspace::Poisoned;
  return test;
}

} // namespace hetero::test
