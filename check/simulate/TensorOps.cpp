// The ops of the function itself, which compute whole tensors.

#include "check/simulate/Kernels.h"
#include "check/simulate/Tensors.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "dialects/tile/Outlined.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

using ir::Role;

/// One number for each role that an axis can have.
struct ByRole {
  ByRole(ArrayRef<Role> roles, ArrayRef<int64_t> values, int64_t otherwise) {
    numbers.fill(otherwise);
    for (auto [role, value] : llvm::zip(roles, values))
      (*this)[role] = value;
  }
  int64_t &operator[](Role role) { return numbers[llvm::to_underlying(role)]; }
  int64_t operator[](Role role) const {
    return numbers[llvm::to_underlying(role)];
  }

  std::array<int64_t, llvm::to_underlying(Role::K) + 1> numbers;
};

/// A or B, widened, with its lines along K.
class Lines {
public:
  Lines(GlobalTensor &tensor, ArrayRef<Role> roles, Role side, bool isUnsigned,
        const NumberFormat &sum)
      : sizes(roles, tensor.sizes, 1), side(side),
        words(sizes[Role::Plane] * sizes[Role::Batch] * sizes[side] *
              sizes[Role::K]) {
    DotOperand factor{tensor.format, isUnsigned};
    forEachPosition(tensor.sizes, [&](const Indices &position) {
      ByRole at(roles, position, 0);
      line(at, at[Role::Plane])[at[Role::K]] =
          factor.widen(tensor.format.load(tensor.at(position)), sum);
    });
  }

  Word *line(const ByRole &at, int64_t plane) {
    int64_t matrix =
        plane * sizes[Role::Batch] + at[Role::Batch] % sizes[Role::Batch];
    return words.data() + (matrix * sizes[side] + at[side]) * sizes[Role::K];
  }

  ByRole sizes;

private:
  Role side;
  std::vector<Word> words;
};

/// The first group whose end exceeds `row`, if there is one.
std::optional<int64_t> findGroup(GlobalTensor &ends, int64_t row) {
  for (int64_t group : llvm::seq(ends.sizes.front()))
    if (row < ends.format.toSigned(ends.format.load(ends.at(group))))
      return group;
  return std::nullopt;
}

class SimulatedGemm {
public:
  SimulatedGemm(Translator &t, ir::GemmOp op)
      : op(op), result(t, op, {}), inputs(ElementInput::allOf(t, op)),
        format(NumberFormat::of(op.getAccumulatorType())) {
    for (Value operand : op->getOperands())
      registers[operand] = t(operand);
    if (!op.getEpilogue().empty())
      epilogue = t.translateScalarCode(op.getEpilogue().front());
  }

  void operator()(Thread &thread) const;

private:
  Word sumAt(Lines &a, Lines &b, const ByRole &at, int64_t slices,
             std::optional<Word> alpha) const;

  mutable ir::GemmOp op;
  PendingTensor result;
  std::vector<ElementInput> inputs;
  NumberFormat format;
  DenseMap<Value, RegisterNumber> registers;
  std::optional<ScalarBody> epilogue;
};

/// Slices and planes mean what `hetero-tile` makes of them.
Word SimulatedGemm::sumAt(Lines &a, Lines &b, const ByRole &at, int64_t slices,
                          std::optional<Word> alpha) const {
  int64_t depth = a.sizes[Role::K];
  auto schedule =
      ir::kernelOpOf(op)->getAttrOfType<ir::ScheduleAttr>("schedule");
  int64_t step = schedule ? schedule.getValue().tile[2] : 1;
  int64_t steps = llvm::divideCeilSigned(depth, step);
  auto startOf = [&](int64_t slice) {
    return std::min(
        depth,
        (slice * (steps / slices) + std::min(slice, steps % slices)) * step);
  };
  int64_t begin = startOf(at[Role::Slice]), end = startOf(at[Role::Slice] + 1);
  if (begin == end || (alpha && format.isZero(*alpha)))
    return 0;
  Word sum = 0;
  for (int64_t weight = a.sizes[Role::Plane] - 1; weight >= 0; --weight) {
    if (!format.isFloat())
      sum = format.wrap(sum << 8);
    for (int64_t plane = 0; plane <= weight; ++plane)
      sum = dot(format, sum, a.line(at, plane) + begin,
                b.line(at, weight - plane) + begin, end - begin);
  }
  return alpha ? format.multiply(*alpha, sum) : sum;
}

void SimulatedGemm::operator()(Thread &thread) const {
  auto scalar = [&](Value value) -> std::optional<Word> {
    return value ? std::optional(thread[registers.at(value)]) : std::nullopt;
  };
  auto tensor = [&](Value value) -> GlobalTensor & {
    return thread.launch->machine.tensor(thread[registers.at(value)]);
  };
  Lines a(tensor(op.getA()), op.getRolesOfA(), Role::M, op.getUnsignedA(),
          format);
  Lines b(tensor(op.getB()), op.getRolesOfB(), Role::N, op.getUnsignedB(),
          format);
  SmallVector<Role> roles = op.getRolesOfResult();
  GlobalTensor &out = result.allocate(thread, -1, [&](int64_t axis) {
    bool isOfA = llvm::is_contained(op.getRolesOfA(), roles[axis]);
    return (isOfA ? a : b).sizes[roles[axis]];
  });
  ByRole sizes(roles, out.sizes, 1);
  GlobalTensor *ends = op.getEnds() ? &tensor(op.getEnds()) : nullptr;
  if (ends)
    sizes[Role::Batch] = ends->sizes.front();
  auto fits = [&](const Lines &operand, Role side) {
    return operand.sizes[side] == sizes[side] &&
           operand.sizes[Role::K] == a.sizes[Role::K] &&
           operand.sizes[Role::Plane] == a.sizes[Role::Plane] &&
           llvm::is_contained({int64_t{1}, sizes[Role::Batch]},
                              operand.sizes[Role::Batch]);
  };
  if (!fits(a, Role::M) || !fits(b, Role::N))
    throw Fault("has operands whose sizes do not agree");

  std::optional<Word> alpha = scalar(op.getAlpha()),
                      beta = scalar(op.getBeta());
  GlobalTensor *c = op.getC() && !(beta && format.isZero(*beta))
                        ? &tensor(op.getC())
                        : nullptr;
  forEachPosition(out.sizes, [&](const Indices &position) {
    ByRole at(roles, position, 0);
    std::optional<int64_t> matrix =
        ends ? findGroup(*ends, at[Role::M]) : at[Role::Batch];
    at[Role::Batch] = matrix.value_or(0);
    Word sum = matrix ? sumAt(a, b, at, sizes[Role::Slice], alpha) : 0;
    if (c) {
      Word term = convert(c->format.load(c->at(position)), c->format, format);
      sum = format.add(sum, beta ? format.multiply(*beta, term) : term);
    }
    if (epilogue)
      thread[epilogue->arguments[0]] = sum;
    out.format.store(epilogue ? runBody(thread, *epilogue, inputs, position)
                              : convert(sum, format, out.format),
                     out.at(position));
  });
}

struct TensorOps {
  void translate(ir::GemmOp op) { t.emit(SimulatedGemm(t, op)); }

  void translate(ir::AttentionOp op) { translateAttention(t, op); }

  void translate(ir::MapOp op) {
    t.emit([body = t.translateScalarCode(op.getBody().front()),
            result = PendingTensor(t, op, op.getSizes()),
            inputs = ElementInput::allOf(t, op)](Thread &thread) {
      GlobalTensor &out = result.allocate(thread, -1, [&](int64_t axis) {
        for (const ElementInput &input : inputs)
          for (auto [own, followed] : llvm::enumerate(input.axes))
            if (followed == axis)
              return thread.launch->machine.tensor(thread[input.from])
                  .sizes[own];
        throw Fault("has no size for axis {0}", axis);
      });
      forEachPosition(out.sizes, [&](const Indices &position) {
        out.format.store(runBody(thread, body, inputs, position),
                         out.at(position));
      });
    });
  }

  void translate(ir::IndexOp op) {
    t.define([axis = op.getAxis()](Thread &thread) {
      return thread.launch->machine.position[axis];
    });
  }

  /// Its first operand is a tensor or a view, and the others are indices.
  void translateGather(Operation *op) {
    t.define([from = t(op->getOperand(0)),
              indices = t(op->getOperands().drop_front())](Thread &thread) {
      GlobalTensor &tensor = thread.launch->machine.tensor(thread[from]);
      Indices position;
      for (RegisterNumber index : indices)
        position.push_back(static_cast<int64_t>(thread[index]));
      std::byte *element = tensor.find(position);
      return element ? tensor.format.load(element) : Word{0};
    });
  }
  /// It changes no result. The runtime reports it.
  void translate(ir::AssertOp) {}

  void translate(ir::ExtractOp op) { translateGather(op); }
  void translate(tile::ExtractOp op) { translateGather(op); }

  void translate(tensor::DimOp op) {
    t.define([from = t(op.getSource()),
              axis = t(op.getIndex())](Thread &thread) {
      const Indices &sizes = thread.launch->machine.tensor(thread[from]).sizes;
      if (thread[axis] >= sizes.size())
        throw Fault("asks for axis {0} at rank {1}", thread[axis],
                    sizes.size());
      return sizes[thread[axis]];
    });
  }

  void translate(arith::ConstantOp op) {
    auto elements = dyn_cast<DenseIntOrFPElementsAttr>(op.getValue());
    if (!elements || !ir::isElementType(elements.getElementType()))
      throw Fault("is not a dense constant");
    t.emit([elements, result = PendingTensor(t, op, {})](Thread &thread) {
      ArrayRef<char> raw = elements.getRawData();
      for (auto [i, byte] : llvm::enumerate(result.allocate(thread).bytes))
        byte = static_cast<std::byte>(raw[i % raw.size()]);
    });
  }

  void translate(ir::FusedOp op) {
    t.translateBlock(*op.getBody());
    t.move(op.getReturned(), op.getResults());
  }

  /// `site` has the operands and the results: it is `op`, or a call of it.
  template <typename Op>
  void translateKernel(Operation *site, Op op,
                       void (*run)(Machine &, Op, ArrayRef<Word>)) {
    ValueRange inputs = site->getOperands().take_front(op.getInputs().size());
    ValueRange sizes = site->getOperands().drop_front(inputs.size());
    auto results = PendingTensor::allOf(t, site->getResults(), sizes);
    t.emit([=, units = Indices(op.getUnits()),
            inputs = t(inputs)](Thread &thread) {
      SmallVector<Word> operands;
      for (RegisterNumber input : inputs)
        operands.push_back(thread[input]);
      for (auto [result, unit] : llvm::zip_equal(results, units)) {
        result.allocate(thread, unit);
        operands.push_back(thread[result.to]);
      }
      run(thread.launch->machine, op, operands);
    });
  }

  void translate(tile::KernelOp op) { translateKernel(op, op, runKernel); }
  void translate(func::CallOp op) {
    tile::KernelOp kernel = tile::calledKernel(op);
    if (!kernel)
      throw Fault("calls no outlined kernel");
    translateKernel(op, kernel, runKernel);
  }
  void translate(tile::LaunchOp op) { translateKernel(op, op, runLaunch); }

  Translator &t;
};

} // namespace

bool translateTensorOp(Translator &translator, Operation *op) {
  if (isa<arith::ConstantOp>(op) &&
      !isa<RankedTensorType>(op->getResultTypes()[0]))
    return false;
  if (isa<tile::KernelOp, func::CallOp, tile::LaunchOp>(op) &&
      !isa<func::FuncOp>(translator.code.root))
    throw Fault("is inside a kernel");
  return dispatch<ir::AttentionOp, ir::GemmOp, ir::MapOp, ir::FusedOp,
                  ir::IndexOp, ir::AssertOp, ir::ExtractOp, tile::ExtractOp,
                  tensor::DimOp, arith::ConstantOp, tile::KernelOp,
                  func::CallOp, tile::LaunchOp>(op, TensorOps{translator});
}

} // namespace hetero::simulate
