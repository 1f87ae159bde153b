// OpenBLAS and CLBlast. Both take CBLAS's constants, and have f32 and f64.

#include "explore/peers/Library.h"
#include "explore/peers/Peer.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"

#include <cstdlib>

namespace hetero::explore {

namespace {

constexpr int kRowMajor = 101;

int transposition(bool isTransposed) { return isTransposed ? 112 : 111; }

class Blas : public Peer {
public:
  bool serves(const GemmProblem &problem) const override {
    return (problem.type == "f32" || problem.type == "f64") &&
           !problem.hasBias() &&
           std::min({problem.m, problem.n, problem.k, problem.batch}) > 0;
  }
};

class OpenBlas : public Blas {
public:
  explicit OpenBlas(const Device &device)
      : library("HETERO_OPENBLAS", {"libopenblas.so.0", "libopenblas.so"}) {
    void (*setThreads)(int) = library["openblas_set_num_threads"];
    if (device.info().kind == DeviceInfo::Kind::Cpu)
      setThreads(static_cast<int>(device.info().computeUnits));
  }

  std::string name() const override { return "openblas"; }

  std::vector<Candidate> candidates(const GemmProblem &problem,
                                    const Arguments &arguments) override {
    return {problem.type == "f32"
                ? candidate<float>("cblas_sgemm", problem, arguments)
                : candidate<double>("cblas_dgemm", problem, arguments)};
  }

private:
  template <typename T>
  Candidate candidate(const char *function, const GemmProblem &p,
                      const Arguments &arguments) const {
    void (*gemm)(int, int, int, int, int, int, T, const T *, int, const T *,
                 int, T, T *, int) = library[function];
    Array a = arguments.hostInputs()[0];
    Array b = arguments.hostInputs()[1];
    Array c(a.type(), arguments.output(0).sizes());
    std::fill_n(c.data(), c.bytes(), std::byte{0xff});
    auto run = [=](int) {
      for (std::int64_t i = 0; i < p.batch; ++i) {
        auto matrix = [&](const Array &array) {
          return reinterpret_cast<T *>(array.data()) +
                 (i * (array.count() / p.batch));
        };
        gemm(kRowMajor, transposition(p.transposesA()),
             transposition(p.transposesB()), p.m, p.n, p.k, 1, matrix(a),
             a.sizes().back(), matrix(b), b.sizes().back(), 0, matrix(c), p.n);
      }
    };
    return {run, c};
  }

  PeerLibrary library;
};

class ClBlast : public Blas {
public:
  explicit ClBlast(const Queue &queue)
      : library("HETERO_CLBLAST", {"libclblast.so.1", "libclblast.so"}),
        stream(runtime::nativeStream(queue)) {}

  std::string name() const override { return "clblast"; }

  std::vector<Candidate> candidates(const GemmProblem &problem,
                                    const Arguments &arguments) override {
    return {{problem.type == "f32"
                 ? enqueuer<float>("CLBlastSgemm", problem, arguments)
                 : enqueuer<double>("CLBlastDgemm", problem, arguments)}};
  }

private:
  using Count = std::size_t;

  /// In elements, as CLBlast counts.
  struct ClMatrix {
    void *memory;
    Count offset;
    Count pitch;
    Count stride;
  };

  template <typename T>
  static ClMatrix matrixOf(const DeviceArray &array, int set) {
    auto pitch = static_cast<Count>(array.sizes().back());
    return {runtime::nativeMemory(array.buffer(set)),
            array.offsetOf(set) / sizeof(T), pitch,
            pitch * array.sizes().rbegin()[1]};
  }

  template <typename T>
  Enqueue enqueuer(const std::string &function, const GemmProblem &p,
                   const Arguments &arguments) {
    int (*single)(int, int, int, Count, Count, Count, T, void *, Count, Count,
                  void *, Count, Count, T, void *, Count, Count, void **,
                  void **) = library[function];
    int (*batched)(int, int, int, Count, Count, Count, T, void *, Count, Count,
                   Count, void *, Count, Count, Count, T, void *, Count, Count,
                   Count, Count, void **, void **) =
        library[function + "StridedBatched"];
    return [=, this, &arguments](int set) {
      ClMatrix a = matrixOf<T>(arguments.input(0), set);
      ClMatrix b = matrixOf<T>(arguments.input(1), set);
      ClMatrix c = matrixOf<T>(arguments.output(0), set);
      int opA = transposition(p.transposesA());
      int opB = transposition(p.transposesB());
      int status =
          p.batch == 1
              ? single(kRowMajor, opA, opB, p.m, p.n, p.k, 1, a.memory,
                       a.offset, a.pitch, b.memory, b.offset, b.pitch, 0,
                       c.memory, c.offset, c.pitch, &stream, nullptr)
              : batched(kRowMajor, opA, opB, p.m, p.n, p.k, 1, a.memory,
                        a.offset, a.pitch, a.stride, b.memory, b.offset,
                        b.pitch, b.stride, 0, c.memory, c.offset, c.pitch,
                        c.stride, p.batch, &stream, nullptr);
      if (status != 0)
        fail(function, " gave status ", status);
    };
  }

  PeerLibrary library;
  void *stream;
};

} // namespace

std::unique_ptr<Peer> loadOpenBlas(const Device &device) {
  // Its threads otherwise spin for 2^26 cycles after a call, which is well into
  // the next entrant's turn. 2^20 still bridges the gap between two calls.
  setenv("OPENBLAS_THREAD_TIMEOUT", "20", /*replace=*/0);
  return std::make_unique<OpenBlas>(device);
}

std::unique_ptr<Peer> loadClBlast(const Queue &queue) {
  return std::make_unique<ClBlast>(queue);
}

} // namespace hetero::explore
