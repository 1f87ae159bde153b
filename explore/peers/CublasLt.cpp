// cuBLASLt, with its first eight candidates.
//
// Its matrices are column-major, and a row-major matrix read that way is its
// own transpose. So it computes C' = B' A': B is its first operand, each keeps
// its transposition, and the bias, which it lays along rows, has N values.

#include "explore/peers/CublasLtApi.h"
#include "explore/peers/Library.h"
#include "explore/peers/Peer.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"

#include <cstdlib>

namespace hetero::explore {

static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;
static constexpr int kCandidates = 8;

/// The loader's own search comes first, then the toolkit and Python's packages.
static std::vector<std::string> placesToLook() {
  std::vector<std::string> places = {"libcublasLt.so.13", "libcublasLt.so.12",
                                     "/usr/local/cuda/lib*/libcublasLt.so.*"};
  for (const char *prefix : std::initializer_list<const char *>{
           std::getenv("VIRTUAL_ENV"), std::getenv("CONDA_PREFIX"),
           "/usr/local", "/usr", "/opt/*"})
    if (prefix)
      places.push_back(concat(
          prefix, "/lib/python3*/*-packages/nvidia/*/lib/libcublasLt.so.*"));
  return places;
}

static std::optional<int> dataTypeOf(ElementType type) {
  using enum ElementType;
  for (auto [ours, theirs] :
       {std::pair(F64, lt::kF64), std::pair(F32, lt::kF32),
        std::pair(F16, lt::kF16), std::pair(BF16, lt::kBF16),
        std::pair(E4M3, lt::kE4M3), std::pair(E5M2, lt::kE5M2),
        std::pair(I8, lt::kI8), std::pair(I32, lt::kI32)})
    if (ours == type)
      return theirs;
  return std::nullopt;
}

namespace {

/// Destroys one of the library's objects with its last copy.
using Object = std::shared_ptr<void>;

/// A product as the library sees it.
struct Description {
  Object operation;
  Object first;
  Object second;
  Object result;
  Array one;
  Array zero;
  bool hasBias;
};

class CublasLt : public Peer {
public:
  explicit CublasLt(const Queue &queue)
      : device(queue.device()), stream(runtime::nativeStream(queue)),
        workspace(device, kWorkspaceBytes) {
    runtime::withContext(
        device, [&] { handle = create(cublasLtCreate, cublasLtDestroy); });
  }

  std::string name() const override { return "cublas"; }
  bool hasDefault() const override { return true; }

  bool serves(const GemmProblem &problem) const override {
    return problem.type != "i32" && dataTypeOf(problem.toGemm().a) &&
           std::min({problem.m, problem.n, problem.k, problem.batch}) > 0;
  }

  std::vector<Candidate> candidates(const GemmProblem &problem,
                                    const Arguments &arguments) override {
    std::vector<Candidate> found;
    runtime::withContext(device, [&] {
      Description description = describe(problem, arguments);
      for (const lt::Algorithm &algorithm :
           search(description, problem.toGemm(), arguments))
        found.push_back({[=, this, &arguments](int set) {
          multiply(description, algorithm, arguments, set);
        }});
    });
    return found;
  }

private:
  void check(int status, const char *action) const {
    if (status != lt::kSuccess)
      fail("cuBLASLt could not ", action, ": ", cublasLtGetStatusName(status));
  }

  template <typename Create, typename... Values>
  Object create(Create *function, lt::Destroy *destroy,
                Values... values) const {
    lt::LtHandle object = nullptr;
    check(function(&object, values...), "create an object");
    return {object, destroy};
  }

  /// The library checks the size of `value` against the attribute's.
  template <typename T>
  void set(lt::SetAttribute *function, const Object &object, int attribute,
           T value) const {
    check(function(object.get(), attribute, &value, sizeof(value)),
          "set an attribute");
  }

  Object layoutOf(const DeviceArray &array, ElementType type) const {
    const reference::Sizes &sizes = array.sizes();
    std::int64_t rows = sizes.rbegin()[0];
    std::int64_t columns = sizes.rbegin()[1];
    Object layout =
        create(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy,
               *dataTypeOf(type), rows, columns, rows);
    if (sizes.size() == 3) {
      set<std::int32_t>(cublasLtMatrixLayoutSetAttribute, layout,
                        lt::kBatchCount, sizes[0]);
      set<std::int64_t>(cublasLtMatrixLayoutSetAttribute, layout,
                        lt::kBatchStride, rows * columns);
    }
    return layout;
  }

  Description describe(const GemmProblem &problem,
                       const Arguments &arguments) const {
    Gemm gemm = problem.toGemm();
    auto [computeType, scaleType] =
        problem.type == "f64"    ? std::pair(lt::kComputeF64, ElementType::F64)
        : problem.type == "i8"   ? std::pair(lt::kComputeI32, ElementType::I32)
        : problem.type == "tf32" ? std::pair(lt::kComputeTf32, ElementType::F32)
                                 : std::pair(lt::kComputeF32, ElementType::F32);
    Description description = {create(cublasLtMatmulDescCreate,
                                      cublasLtMatmulDescDestroy, computeType,
                                      *dataTypeOf(scaleType)),
                               layoutOf(arguments.input(1), gemm.b),
                               layoutOf(arguments.input(0), gemm.a),
                               layoutOf(arguments.output(0), gemm.result),
                               Array(scaleType, {}),
                               Array(scaleType, {}),
                               problem.hasBias()};
    description.one.store(0, std::array{1.0});
    description.zero.store(0, std::array{0.0});
    auto setOperation = [&](int attribute, std::int32_t value) {
      set(cublasLtMatmulDescSetAttribute, description.operation, attribute,
          value);
    };
    setOperation(lt::kTransposeFirst,
                 problem.transposesB() ? lt::kTransposed : lt::kAsStored);
    setOperation(lt::kTransposeSecond,
                 problem.transposesA() ? lt::kTransposed : lt::kAsStored);
    if (problem.hasBias())
      setOperation(lt::kEpilogue,
                   problem.epilogue == "bias_gelu"   ? lt::kBiasGelu
                   : problem.epilogue == "bias_relu" ? lt::kBiasRelu
                                                     : lt::kBias);
    setBias(description, arguments, 0);
    return description;
  }

  void setBias(const Description &description, const Arguments &arguments,
               int index) const {
    if (description.hasBias)
      set(cublasLtMatmulDescSetAttribute, description.operation,
          lt::kBiasPointer,
          runtime::nativeMemory(arguments.input(2).buffer(index)));
  }

  /// What the start of every row is a multiple of.
  static std::uint32_t alignmentOf(const DeviceArray &array, ElementType type) {
    std::uint64_t bits = DeviceArray::kAlignment |
                         reinterpret_cast<std::uintptr_t>(
                             runtime::nativeMemory(array.buffer())) |
                         (array.sizes().back() * runtime::bytesOf(type));
    return bits & -bits;
  }

  std::vector<lt::Algorithm> search(const Description &description,
                                    const Gemm &gemm,
                                    const Arguments &arguments) const {
    Object preference =
        create(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
    auto prefer = [&](int attribute, auto value) {
      set(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
    };
    prefer(lt::kMaxWorkspace, std::uint64_t{kWorkspaceBytes});
    prefer(lt::kAlignmentOfFirst, alignmentOf(arguments.input(1), gemm.b));
    prefer(lt::kAlignmentOfSecond, alignmentOf(arguments.input(0), gemm.a));
    for (int attribute : {lt::kAlignmentOfC, lt::kAlignmentOfD})
      prefer(attribute, alignmentOf(arguments.output(0), gemm.result));

    std::array<lt::Heuristic, kCandidates> heuristics{};
    int count = 0;
    int status = cublasLtMatmulAlgoGetHeuristic(
        handle.get(), description.operation.get(), description.first.get(),
        description.second.get(), description.result.get(),
        description.result.get(), preference.get(), kCandidates,
        heuristics.data(), &count);
    // It refuses some types and epilogues as invalid, and others as
    // unsupported.
    if (status == lt::kNotSupported || status == lt::kInvalidValue)
      return {};
    check(status, "choose its candidates");
    std::vector<lt::Algorithm> algorithms;
    for (const lt::Heuristic &heuristic : std::span(heuristics).first(count))
      if (heuristic.state == lt::kSuccess)
        algorithms.push_back(heuristic.algo);
    return algorithms;
  }

  void multiply(const Description &description, const lt::Algorithm &algorithm,
                const Arguments &arguments, int index) const {
    auto pointerTo = [&](const DeviceArray &array) {
      return runtime::nativeMemory(array.buffer(index));
    };
    setBias(description, arguments, index);
    void *result = pointerTo(arguments.output(0));
    check(cublasLtMatmul(
              handle.get(), description.operation.get(), description.one.data(),
              pointerTo(arguments.input(1)), description.first.get(),
              pointerTo(arguments.input(0)), description.second.get(),
              description.zero.data(), result, description.result.get(), result,
              description.result.get(), &algorithm,
              runtime::nativeMemory(workspace), kWorkspaceBytes, stream),
          "multiply");
  }

  PeerLibrary library{"HETERO_CUBLASLT", placesToLook()};
#define HETERO_LOAD(type, name) lt::type *const name = library[#name];
  HETERO_CUBLASLT_FUNCTIONS(HETERO_LOAD)
#undef HETERO_LOAD
  Device device;
  void *stream;
  Buffer workspace;
  Object handle;
};

} // namespace

std::unique_ptr<Peer> loadCublasLt(const Queue &queue) {
  return std::make_unique<CublasLt>(queue);
}

} // namespace hetero::explore
