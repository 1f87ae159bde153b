// What the compiler hands to the runtime: plain data, free of MLIR.
//
// A program's *buffers* are numbered in one sequence: the signature's inputs
// (scalars count too), its outputs, the variant's constants, its temporaries
// and its views.

#ifndef HETERO_RUNTIME_ARTIFACT_ARTIFACT_H
#define HETERO_RUNTIME_ARTIFACT_ARTIFACT_H

#include "hetero/ElementType.h"
#include "runtime/cost/Estimate.h"
#include "runtime/support/Elements.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace hetero::runtime {

class ConstantPool;

/// Kernels keep coordinates in 32 bits, and only offsets in 64.
inline constexpr std::int64_t kMaxSize = (std::int64_t{1} << 31) - 4096;

/// The width of a vector access, and the alignment that TMA needs.
inline constexpr std::int64_t kVectorBytes = 16;

using cost::Formula;
using cost::OperandLookup;
using cost::SizeOperand;
using cost::SizeStep;

/// A constant, the size that an input has along one axis, or a formula of such.
struct Size {
  std::int64_t constant = 0;
  int input = -1; ///< Negative for a constant.
  int axis = 0;
  /// If not negative, the size is this entry of the launch's `Choice::slices`,
  /// and `constant` is the most that it may be.
  int slices = -1;
  /// If it has steps, they give the size. No input has such a size.
  Formula formula;

  [[nodiscard]] bool isConstant() const { return input < 0 && formula.empty(); }
  bool operator==(const Size &) const = default;
};

/// Two sizes that must be equal: the two values that the steps leave.
using SizeCheck = Formula;

/// What the program demands of its inputs' sizes, and of its integer scalars.
struct Assertion {
  Formula condition; ///< It holds unless this is 0.
  std::string message;
};

struct Parameter {
  ElementType type = ElementType::F32;
  bool isScalar = false;
  /// What each size must be. A free size of an input refers to itself.
  std::vector<Size> sizes;
  /// For an output: the inputs that may be the very same view. It may share no
  /// element with any other argument.
  std::vector<int> inPlaceInputs;
  /// For an output of a function on memrefs: the argument that it updates.
  int updatedInput = -1;
  /// For an output of I8, or the input that it updates: U8 will do as well.
  bool takesEitherSign = false;
  /// For an output: what computing it needs of the inputs, beyond their
  /// `sizes`.
  std::vector<SizeCheck> sizeChecks;
  /// If not negative, the `ElementType` that callers pass. `type` and `sizes`
  /// then describe how it is stored (see `storedTypeOf`).
  int declaredType = -1;
  /// Bit i is set if a reshape runs through axes i and i + 1 as through one.
  int joinedAxes = 0;

  [[nodiscard]] ElementType publicType() const {
    return declaredType < 0 ? type : static_cast<ElementType>(declaredType);
  }
  [[nodiscard]] std::size_t publicRank() const {
    return sizes.size() - (isComplex(publicType()) ? 1 : 0);
  }
};

struct Signature {
  std::string name;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<Assertion> assertions;
};

/// What kernels may assume about a tensor argument. Axes of size 1 have no
/// stride to speak of, and satisfy everything.
struct ViewClass {
  /// The axis whose stride is 1, or -1.
  int unitAxis = -1;
  /// The address and all other strides are non-negative multiples of
  /// kVectorBytes (and below 2^40, for TMA).
  bool aligned = false;
  /// Also, the size along `unitAxis` is a whole number of such vectors.
  bool whole = false;
  /// The parameter has `joinedAxes`, and the strides allow all those reshapes.
  /// Where they do not, the variant makes a copy.
  bool joins = false;

  bool operator==(const ViewClass &) const = default;
};

/// The sizes that a variant is meant for, which affect only speed. In the guard
/// of a launch, `min` and `max` are both the exact size.
struct SizeRange {
  int input = 0;
  int axis = 0;
  std::int64_t min = 0;
  std::int64_t max = kMaxSize;

  bool operator==(const SizeRange &) const = default;
};

/// The arguments that a variant serves.
struct Guard {
  std::vector<ViewClass> views;  ///< One per input, then one per output.
  std::vector<SizeRange> ranges; ///< One per free size.
  /// False rules out schedules that pack operands or split K.
  bool mayUseWorkspace = true;

  bool operator==(const Guard &) const = default;
};

/// A dense row-major tensor that the program carries.
struct Constant {
  ElementType type = ElementType::F32;
  std::vector<std::int64_t> sizes;
  std::string bytes;
  /// If not negative, the entry that stands for `bytes`: of `Variant::pool`,
  /// or of `Artifact::data` in a variant that has none.
  int data = -1;
};

/// A tensor in the workspace. `unitAxis` varies fastest and the others follow
/// in row-major order. It starts on 128 bytes, and so do its rows unless it is
/// dense.
struct Temporary {
  ElementType type = ElementType::F32;
  std::vector<Size> sizes;
  int unitAxis = -1; ///< -1 only at rank 0.
  /// Temporaries with one slot are never live together, and share memory.
  int slot = 0;
  bool isDense = false; ///< A reshape runs through the ends of its rows.
};

/// A reshape or slice of an earlier buffer that is no view itself. Kernels read
/// and write it in place.
struct BufferView {
  struct Axis {
    Size size;
    /// One step along this axis is `step` steps along the buffer's axis
    /// `along`, which is -1 if the buffer has rank 0.
    int along = -1;
    Size step;
  };
  int buffer = 0;
  std::vector<Axis> axes;
  std::vector<Size> offsets; ///< Of its first element, for each buffer axis.
};

/// How to encode a CUDA tensor map over a buffer. Loads outside it give zeros.
struct TensorMapRecipe {
  std::vector<int> axes; ///< The buffer's axes, the one of unit stride first.
  std::vector<int> box;  ///< Elements moved by one copy, in that order.
  int swizzleBytes = 0;  ///< 0, 32, 64 or 128.
  bool roundToTf32 = false; ///< Loads round their f32 elements to tf32.
  /// How the buffer's number of lines limits the box's, its second size.
  enum class Clipping : std::uint8_t {
    None,
    ToBuffer,    ///< Only artifacts of version 1 have this.
    ToRemainder, ///< What whole boxes leave, if they leave anything.
  };
  Clipping clipping = Clipping::None;
  /// For TMA's im2col mode, these have an entry for each axis but the first and
  /// the last, and the box's second size counts windows. Their corners are
  /// `steps` apart, from `lower` up to `upper` past the axis's last element.
  std::vector<int> lower, upper, steps;
};

/// One parameter of a kernel.
struct Argument {
  enum class Kind : std::uint8_t {
    Pointer,   ///< To the buffer's first element; in OpenCL, its `cl_mem`.
    Offset,    ///< i64: elements from that `cl_mem`'s start. OpenCL only.
    Size,      ///< i32: of the buffer along `axis`.
    Stride,    ///< i64: elements, of the buffer along `axis`.
    Scalar,    ///< The bits of a scalar input, in its own width.
    TensorMap, ///< 128 bytes by value, encoded by `recipe`.
  };
  Kind kind = Kind::Pointer;
  int buffer = 0;
  int axis = 0;
  TensorMapRecipe recipe;
};

/// A one-dimensional grid with one cluster for each tile of an index space.
struct GridRule {
  struct Axis {
    Size size;
    std::int64_t tile = 1;
  };
  /// There are `product(ceil(size / tile))` tiles; with none, nothing runs.
  std::vector<Axis> axes;
  /// If not 0, the kernel loops over tiles, and the grid holds no more clusters
  /// than fit on the device with this many blocks to a multiprocessor.
  int resident = 0;
};

struct Launch {
  int image = 0;
  std::string kernel;
  GridRule grid;
  int threads = 1; ///< To a block.
  int cluster = 1; ///< Blocks to a cluster; the kernel declares it too.
  /// Dynamic shared memory for CUDA. OpenCL kernels declare theirs.
  int sharedBytes = 0;
  /// The kernel waits for the one before it by itself (`griddepcontrol`), so it
  /// may be launched with programmatic stream serialisation.
  bool isDependentLaunch = false;
  std::vector<Argument> arguments;
};

/// A host kernel counts this down in its outer loops. Below zero it calls
/// `shouldStop`, which counts it up again, and returns at once if that is true.
struct HostPoll {
  std::int32_t countdown;
  bool (*shouldStop)(HostPoll *);
};

/// A kernel of the host device, which runs one block. `arguments[i]` points at
/// the i-th argument's value, and `shared` is the calling thread's scratch of
/// `Launch::sharedBytes`, aligned to 64 bytes. It may ignore `poll`.
using HostKernel = void (*)(void *const *arguments, std::int32_t block,
                            std::int32_t blocks, void *shared, HostPoll *poll);

struct Image {
  enum class Format : std::uint8_t { Ptx, Spirv, Object };
  Format format = Format::Ptx;
  std::string bytes;
  /// For an object: finds a `HostKernel` by name, or gives null. It keeps the
  /// loaded code alive. Where it is not set, the runtime links `bytes`.
  std::function<void *(const std::string &)> lookup;
  /// What one device's driver made of `bytes`, or nothing. It only saves time:
  /// if the driver refuses it, `bytes` are loaded.
  std::string binary;
};

/// An assertion on the elements of tensors. A kernel writes 0 to a temporary
/// that is one i32, or else the number of a message, counted from 1.
struct ElementAssertion {
  int temporary = 0;
  std::vector<std::string> messages;
};

/// A program compiled for one target and one class of arguments.
struct Variant {
  std::string target;
  Guard guard;
  std::vector<Image> images;
  std::vector<Constant> constants;
  std::vector<Temporary> temporaries;
  std::vector<Launch> launches; ///< In order.
  bool needsF64 = false; ///< Ahead of time: a device without f64 skips it.
  /// Ahead of time: what lets a launch choose among variants of one guard.
  std::vector<cost::Estimate> estimates;
  std::vector<BufferView> views;
  std::vector<ElementAssertion> assertions;
  /// Shared with the program's other variants. No file holds it.
  std::shared_ptr<const ConstantPool> pool;
};

/// The value of each free size, for the guard of a launch.
inline std::vector<std::int64_t> freeSizesOf(const Guard &guard) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(guard.ranges.size());
  for (const SizeRange &range : guard.ranges)
    sizes.push_back(range.max);
  return sizes;
}

struct Artifact {
  Signature signature;
  std::vector<Variant> variants; ///< See artifact/Choose.h.
  std::vector<std::string> data; ///< Constants that variants have in common.
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_ARTIFACT_ARTIFACT_H
