#include "dialects/hetero/HeteroAttrs.h"

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/MatrixInstruction.h"
#include "dialects/hetero/ScheduleFields.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#define GET_ATTRDEF_CLASSES
#include "dialects/hetero/HeteroAttrs.cpp.inc"

namespace hetero::ir {
namespace {

/// The values that a numeric field may take.
struct Range {
  int64_t min = 0, max = 0;
};

/// Calls `visit(name, member, range)` for each field, in printing order.
template <typename Visit>
void forEachField(const Schedule &, Visit visit) {
  visit("tile", &Schedule::tile, Range{1, kMaxRowTile});
  visit("instruction", &Schedule::instruction, Range{});
  visit("workers", &Schedule::workers, Range{1, 1024});
  visit("vector", &Schedule::vector, Range{1, 16});
  visit("swap", &Schedule::swap, Range{});
  visit("flush", &Schedule::flush, Range{});
  visit("pack", &Schedule::pack, Range{});
  visit("split_k", &Schedule::splitK, Range{1, kMaxSlices});
  visit("split_precision", &Schedule::splitPrecision, Range{});
  visit("group", &Schedule::group, Range{1, 1024});
  visit("resident", &Schedule::resident, Range{0, 32});
  visit("cluster", &Schedule::cluster, Range{1, 8});
  visit("promote", &Schedule::promote, Range{});
  visit("staging", &Schedule::staging, Range{0, 16});
  visit("stages", &Schedule::stages, Range{1, kMaxStages});
  visit("copy", &Schedule::copy, Range{});
  visit("specialize", &Schedule::specialize, Range{});
  visit("teams", &Schedule::teams, Range{1, 2});
  visit("overlap", &Schedule::overlap, Range{});
  visit("skip_rotation", &Schedule::skipRotation, Range{});
}

template <typename Visit>
void forEachField(const Target &, Visit visit) {
  constexpr Range kLimit{0, int64_t{1} << 40};
  visit("multiprocessors", &Target::multiprocessors, Range{1, 1 << 20});
  visit("shared_bytes", &Target::sharedBytes, kLimit);
  visit("max_threads", &Target::maxThreads, Range{1, 1 << 20});
  visit("parameter_bytes", &Target::parameterBytes, Range{128, 1 << 20});
  visit("simd_bytes", &Target::simdBytes, Range{0, 256});
  visit("cache_bytes", &Target::cacheBytes, kLimit);
  visit("gigabytes_per_second", &Target::gigabytesPerSecond, Range{1, 1 << 20});
  visit("f64", &Target::f64, Range{});
  visit("opencl", &Target::opencl, Range{});
  visit("vnni", &Target::vnni, Range{});
  visit("shared_pool_bytes", &Target::sharedPoolBytes, kLimit);
  visit("accumulator_registers", &Target::accumulatorRegisters, Range{0, 256});
  visit("subgroup_threads", &Target::subgroupThreads, Range{0, kWarpThreads});
  visit("matrix_shape", &Target::matrixShape, Range{0, 256});
  visit("matrix_depths", &Target::matrixDepths, Range{0, 256});
}

SmallVector<StringRef> keywordsOf(bool) { return {"false", "true"}; }
auto keywordsOf(Instruction) {
  return llvm::map_to_vector(
      MatrixInstruction::all(),
      [](const MatrixInstruction *each) { return each->keyword; });
}
SmallVector<StringRef> keywordsOf(Copy) {
  return {"threads", "cp_async", "tma"};
}

template <typename T>
concept Keyword = std::is_enum_v<T> || std::is_same_v<T, bool>;

ParseResult parseValue(AsmParser &parser, int64_t &value) {
  return parser.parseInteger(value);
}

template <size_t N>
ParseResult parseValue(AsmParser &parser, std::array<int64_t, N> &value) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t> list;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseInteger(list.emplace_back());
      }))
    return failure();
  if (list.size() != N)
    return parser.emitError(loc, "expected ")
           << N << " numbers, but got " << list.size();
  llvm::copy(list, value.begin());
  return success();
}

template <Keyword T>
ParseResult parseValue(AsmParser &parser, T &value) {
  SmallVector<StringRef> keywords = keywordsOf(value);
  StringRef keyword;
  if (failed(parser.parseOptionalKeyword(&keyword, keywords)))
    return parser.emitError(parser.getCurrentLocation(), "expected one of: ")
           << llvm::join(keywords, ", ");
  value = static_cast<T>(llvm::find(keywords, keyword) - keywords.begin());
  return success();
}

void printValue(AsmPrinter &printer, int64_t value) { printer << value; }

void printValue(AsmPrinter &printer, ArrayRef<int64_t> value) {
  printer << '[';
  llvm::interleaveComma(value, printer);
  printer << ']';
}

template <Keyword T>
void printValue(AsmPrinter &printer, T value) {
  printer << keywordsOf(value)[static_cast<size_t>(value)];
}

/// Parses `name = value, ...` into `fields`.
template <typename Fields>
ParseResult parseFields(AsmParser &parser, Fields &fields) {
  llvm::StringSet<> seen;
  return parser.parseCommaSeparatedList([&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    StringRef key;
    if (parser.parseKeyword(&key) || parser.parseEqual())
      return failure();
    if (!seen.insert(key).second)
      return parser.emitError(loc, "field '") << key << "' is given twice";
    std::optional<ParseResult> result;
    SmallVector<StringRef> names;
    forEachField(fields, [&](StringRef name, auto member, Range) {
      names.push_back(name);
      if (name == key)
        result = parseValue(parser, fields.*member);
    });
    if (result)
      return *result;
    return parser.emitError(loc, "unknown field '")
           << key << "'; the fields are " << llvm::join(names, ", ");
  });
}

/// Prints the fields that differ from `defaults`, the first after `separator`.
template <typename Fields>
void printFields(AsmPrinter &printer, const Fields &fields,
                 const Fields &defaults, StringRef separator) {
  forEachField(fields, [&](StringRef name, auto member, Range) {
    if (fields.*member == defaults.*member)
      return;
    printer << std::exchange(separator, ", ") << name << " = ";
    printValue(printer, fields.*member);
  });
}

template <typename Fields>
LogicalResult verifyRanges(function_ref<InFlightDiagnostic()> emitError,
                           const Fields &fields) {
  LogicalResult result = success();
  forEachField(fields, [&](StringRef name, auto member, Range range) {
    if constexpr (!Keyword<std::decay_t<decltype(fields.*member)>>)
      for (int64_t value : ArrayRef<int64_t>(fields.*member))
        if (succeeded(result) && (value < range.min || value > range.max))
          result = emitError()
                   << name << " is " << value << "; it must be from "
                   << range.min << " to " << range.max;
  });
  return result;
}

} // namespace

void HeteroDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/hetero/HeteroAttrs.cpp.inc"
      >();
}

llvm::hash_code hash_value(const Schedule &schedule) { // NOLINT: LLVM's name.
  return llvm::hash_combine(llvm::hash_combine_range(schedule.tile),
                            schedule.instruction, schedule.stages);
}

Schedule withFields(Schedule base, const Schedule &stated,
                    ArrayRef<StringRef> names) {
  forEachField(stated, [&](StringRef name, auto member, Range) {
    if (llvm::is_contained(names, name))
      base.*member = stated.*member;
  });
  return base;
}

Attribute ScheduleAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  Schedule schedule;
  if (parser.parseLess())
    return {};
  if (failed(parser.parseOptionalGreater()) &&
      (parseFields(parser, schedule) || parser.parseGreater()))
    return {};
  return parser.getChecked<ScheduleAttr>(loc, parser.getContext(), schedule);
}

void ScheduleAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printFields(printer, getValue(), Schedule(), "");
  printer << '>';
}

LogicalResult ScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   Schedule schedule) {
  if (failed(verifyRanges(emitError, schedule)))
    return failure();
  if (!llvm::isPowerOf2_64(schedule.vector))
    return emitError() << "vector is " << schedule.vector
                       << "; it must be a power of two";
  return success();
}

Attribute TargetAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  std::string name;
  if (parser.parseLess() || parser.parseString(&name))
    return {};
  std::optional<Target> target = Target::named(name);
  if (!target) {
    parser.emitError(loc, "unknown target '")
        << name << "'; the targets are " << Target::knownNames();
    return {};
  }
  if ((succeeded(parser.parseOptionalComma()) &&
       parseFields(parser, *target)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<TargetAttr>(loc, parser.getContext(), *target);
}

void TargetAttr::print(AsmPrinter &printer) const {
  std::string name = getValue().name();
  printer << "<\"" << name << '"';
  printFields(printer, getValue(), Target::named(name).value_or(Target()),
              ", ");
  printer << '>';
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Target target) {
  bool spirv = target.kind == Target::Kind::SpirvGpu ||
               target.kind == Target::Kind::SpirvCpu;
  if (target.kind != Target::Kind::Nvidia && target.opencl != spirv)
    return emitError() << "only sm_ targets can choose 'opencl'";
  if (failed(verifyRanges(emitError, target)))
    return failure();
  if (!target.hasCooperativeMatrices())
    return success();
  if (!target.isVulkan())
    return emitError() << "only vulkan has cooperative matrices";
  // Each thread has a part of one row, which its scratch memory must hold.
  auto [rows, columns] = target.matrixShape;
  int64_t threads = target.subgroupThreads;
  int64_t most = MatrixInstruction::of(Instruction::CoopMatrix).scratchBytes /
                 kWarpThreads / 4;
  if (!llvm::isPowerOf2_64(threads * rows * columns) || rows > threads ||
      rows * columns < threads || rows * columns > most * threads ||
      llvm::any_of(target.matrixDepths,
                   [](int64_t depth) { return depth & (depth - 1); }))
    return emitError() << "matrices of " << rows << "x" << columns
                       << " do not suit subgroups of " << threads
                       << "; all sizes must be powers of two, and each thread "
                          "must have 1 to "
                       << most << " elements of one row";
  return success();
}

LogicalResult ViewAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t unit, bool aligned, bool whole,
                               DenseI64ArrayAttr expect) {
  if (unit < -1)
    return emitError() << "unit is " << unit << "; it must be an axis or -1";
  if (whole && (!aligned || unit < 0))
    return emitError() << "'whole' needs 'aligned' and an axis of unit stride";
  if (expect &&
      llvm::any_of(expect.asArrayRef(), [](int64_t size) { return size < 0; }))
    return emitError() << "expected sizes cannot be negative";
  return success();
}

FailureOr<Target> findTarget(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp())
    if (auto target = scope->getAttrOfType<TargetAttr>(kTargetAttrName))
      return target.getValue();
  return emitError(op->getLoc())
         << "the module has no '" << kTargetAttrName
         << "'; run hetero-select-schedule with a target first";
}

} // namespace hetero::ir
