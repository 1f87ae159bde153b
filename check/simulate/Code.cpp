#include "check/simulate/Code.h"

using namespace mlir;

namespace hetero::simulate {

std::string describe(Operation *op, const Twine &message) {
  std::string text;
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
    text = llvm::formatv("{0}:{1}:{2}: error: ", place.getFilename().getValue(),
                         place.getLine(), place.getColumn());
  return (text + "'" + op->getName().getStringRef() + "' " + message).str();
}

void fail(Operation *op, const Twine &message) {
  throw Error(Error::Code::InvalidProgram, describe(op, message));
}

size_t lanesOf(Type type) {
  constexpr int64_t kMaxLanes = int64_t{1} << 24;
  int64_t lanes = 1;
  if (auto fragment = dyn_cast<tile::FragmentType>(type))
    lanes = fragment.getSize();
  if (isa<VectorType, tile::RegistersType>(type))
    lanes = cast<ShapedType>(type).getNumElements();
  if (lanes < 1 || lanes > kMaxLanes)
    throw Fault("has a {0}; the simulator takes 1 to {1} elements", type,
                kMaxLanes);
  return lanes;
}

Indices readIndices(const Thread &thread, const Registers &registers) {
  Indices values;
  for (RegisterNumber each : registers)
    values.push_back(static_cast<int32_t>(thread[each]));
  return values;
}

Word ScalarBody::run(Thread &thread) const {
  size_t caller = std::exchange(thread.next, begin);
  while (thread.next != end) {
    thread.launch->code.instructions[thread.next++].run(thread);
    if (thread.isPaused) {
      thread.next = caller;
      throw Fault("has an op that waits in its body");
    }
  }
  thread.next = caller;
  return thread[result];
}

ElementAddress::ElementAddress(Translator &translator, Value memory,
                               Value index)
    : memory(translator(memory)), index(translator(index)),
      bytes(NumberFormat::of(memory.getType()).bytes) {}

Code Translator::translate(Operation *root) {
  if (!root->getRegion(0).hasOneBlock())
    fail(root, "has several blocks, and only scf's control flow is simulated");
  Translator translator;
  translator.code.root = root;
  Block &body = root->getRegion(0).front();
  for (Value argument : body.getArguments())
    translator.registers[argument] = translator.code.registers++;
  if (llvm::any_of(body.getArgumentTypes(),
                   llvm::IsaPred<VectorType, tile::FragmentType>))
    fail(root, "takes an argument that is neither a scalar nor in memory");
  translator.translateBlock(body);
  if (isa<func::FuncOp>(root)) {
    // The results are the last tensors that the machine is left with.
    translator.op = body.getTerminator();
    translator.emit(
        [results = translator(translator.op->getOperands())](Thread &thread) {
          Machine &machine = thread.launch->machine;
          for (RegisterNumber result : results)
            machine.tensors.push_back(machine.tensor(thread[result]));
        });
  }
  return std::move(translator.code);
}

RegisterNumber Translator::operator()(Value value) {
  auto [entry, isNew] = registers.try_emplace(value, code.registers);
  if (isNew)
    code.registers += lanesOf(value.getType());
  return entry->second;
}

Registers Translator::operator()(ValueRange values) {
  return llvm::map_to_vector(values,
                             [&](Value value) { return (*this)(value); });
}

size_t Translator::emit(Action action) {
  code.instructions.push_back({std::move(action), op});
  return here() - 1;
}

void Translator::patch(size_t place, Action action) {
  code.instructions[place].run = std::move(action);
}

void Translator::move(ValueRange from, ValueRange to) {
  auto lanes = [&](ValueRange values) {
    std::vector<RegisterNumber> all;
    for (Value value : values) {
      RegisterNumber first = (*this)(value);
      llvm::append_range(all,
                         llvm::seq(first, first + lanesOf(value.getType())));
    }
    return all;
  };
  std::vector<RegisterNumber> sources = lanes(from), targets = lanes(to);
  if (sources.size() != targets.size())
    throw Fault("makes {0} elements of {1}", targets.size(), sources.size());
  // A loop may swap the values that it carries.
  RegisterNumber spare = code.registers;
  code.registers += sources.size();
  if (!sources.empty())
    emit([=](Thread &thread) {
      for (size_t i = 0; i < sources.size(); ++i)
        thread[spare + i] = thread[sources[i]];
      for (size_t i = 0; i < sources.size(); ++i)
        thread[targets[i]] = thread[spare + i];
    });
}

int64_t Translator::allocateShared(int64_t bytes) {
  constexpr int64_t kWidestSwizzle = 128 * tile::kSwizzleLines;
  int64_t start =
      llvm::divideCeilSigned(code.sharedBytes, kWidestSwizzle) * kWidestSwizzle;
  code.sharedBytes = start + bytes;
  return start;
}

static void translateFor(Translator &t, scf::ForOp loop) {
  RegisterNumber counter = t(loop.getInductionVar()),
                 end = t(loop.getUpperBound()), step = t(loop.getStep());
  NumberFormat format = NumberFormat::of(loop.getStep().getType());
  t.move(loop.getLowerBound(), loop.getInductionVar());
  t.move(loop.getInitArgs(), loop.getRegionIterArgs());
  size_t test = t.emit();
  t.translateBlock(*loop.getBody());
  t.move(loop.getYieldedValues(), loop.getRegionIterArgs());
  t.emit([=](Thread &thread) {
    if (format.toSigned(thread[step]) < 1)
      throw Fault("has the step {0}", format.toSigned(thread[step]));
    thread[counter] = format.wrap(thread[counter] + thread[step]);
    thread.next = test;
  });
  t.patch(test, [=, exit = t.here(),
                 isUnsigned = loop.getUnsignedCmp()](Thread &thread) {
    Word x = thread[counter], y = thread[end];
    if (isUnsigned ? x >= y : format.toSigned(x) >= format.toSigned(y))
      thread.next = exit;
  });
  t.move(loop.getRegionIterArgs(), loop.getResults());
}

static void translateIf(Translator &t, scf::IfOp branch) {
  auto translateSide = [&](Block &side) {
    t.translateBlock(side);
    t.move(side.getTerminator()->getOperands(), branch.getResults());
  };
  size_t test = t.emit();
  translateSide(*branch.thenBlock());
  size_t otherwise = t.here();
  if (Block *side = branch.elseBlock()) {
    size_t skip = t.emit();
    otherwise = t.here();
    translateSide(*side);
    t.patch(skip, [exit = t.here()](Thread &thread) { thread.next = exit; });
  }
  t.patch(test, [=, condition = t(branch.getCondition())](Thread &thread) {
    if (!thread[condition])
      thread.next = otherwise;
  });
}

static void translateWhile(Translator &t, scf::WhileOp loop) {
  scf::ConditionOp condition = loop.getConditionOp();
  t.move(loop.getInits(), loop.getBeforeArguments());
  size_t start = t.here();
  t.translateBlock(*loop.getBeforeBody());
  size_t test = t.emit();
  t.move(condition.getArgs(), loop.getAfterArguments());
  t.translateBlock(*loop.getAfterBody());
  t.move(loop.getYieldOp().getResults(), loop.getBeforeArguments());
  t.emit([start](Thread &thread) { thread.next = start; });
  t.patch(test, [goesOn = t(condition.getCondition()),
                 exit = t.here()](Thread &thread) {
    if (!thread[goesOn])
      thread.next = exit;
  });
  t.move(condition.getArgs(), loop.getResults());
}

bool Translator::translateControlFlow() {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    translateFor(*this, loop);
  else if (auto search = dyn_cast<scf::WhileOp>(op))
    translateWhile(*this, search);
  else if (auto branch = dyn_cast<scf::IfOp>(op))
    translateIf(*this, branch);
  else
    return op->hasTrait<OpTrait::IsTerminator>();
  return true;
}

void Translator::translateBlock(Block &block) {
  Operation *outer = op;
  for (Operation &inner : block) {
    op = &inner;
    try {
      if (!translateControlFlow() && !translateTensorOp(*this, op) &&
          !translateViewOp(*this, op) && !translateScalarOp(*this, op) &&
          !translateBlockOp(*this, op) && !translateRingOp(*this, op) &&
          !translateThreadOp(*this, op) && !translateTensorCoreOp(*this, op) &&
          !translateReduceOp(*this, op) && !translateCoopMatrixOp(*this, op))
        throw Fault("is not simulated");
    } catch (const Fault &fault) {
      fail(&inner, fault.what());
    }
  }
  op = outer;
}

ScalarBody Translator::translateScalarCode(Block &block) {
  size_t skip = emit();
  ScalarBody body{.arguments = (*this)(block.getArguments()), .begin = here()};
  translateBlock(block);
  body.result = (*this)(block.getTerminator()->getOperand(0));
  body.end = here();
  patch(skip, [end = body.end](Thread &thread) { thread.next = end; });
  return body;
}

} // namespace hetero::simulate
