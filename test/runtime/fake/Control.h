// Controls the stand-ins for libcuda.so.1, which has two sm_90 devices and one
// too old, for libOpenCL.so.1 and for libvulkan.so.1.
//
// They are as lazy as the specifications allow: work in a stream runs only when
// something waits for it, so a missing wait gives a wrong result every time.
// They refuse calls that break a rule, and fail any call on request.

#ifndef HETERO_TEST_RUNTIME_FAKE_CONTROL_H
#define HETERO_TEST_RUNTIME_FAKE_CONTROL_H

#include "runtime/artifact/Artifact.h"

#include <map>

namespace hetero::test::fake {

inline constexpr int kMultiprocessors = 132;
inline constexpr int kActiveClusters = 60;

/// Both drivers build any code but the first, for which they write the log.
inline constexpr const char *kBadCode = "bad code";
inline constexpr const char *kBuildLog = "line 1: syntax error";
/// They load what starts with the first without a build, and refuse the second.
inline constexpr const char *kBinaryMark = "binary of ";
inline constexpr const char *kStaleBinary = "another driver's binary";

struct KernelCode {
  runtime::HostKernel code;
  std::vector<std::size_t> parameterBytes;
  /// The parameters that point to f32 elements. In OpenCL each arrives as two:
  /// a `cl_mem` and an offset.
  std::vector<std::size_t> pointers;
};

/// What the fake writes in place of a tensor map's 128 opaque bytes.
struct MapFields {
  void *address;
  std::uint64_t sizes[5], strides[4];
  std::uint32_t box[5];
  int type, rank, swizzle, promotion;
};

struct LaunchSeen {
  unsigned blocks = 0, threads = 0, sharedBytes = 0, cluster = 1;
  bool overlaps = false;
};

enum class Fault {
  Unknown,     ///< One call fails, for no reason that Hetero knows.
  OutOfMemory, ///< One call fails.
  LostDevice,  ///< Work in flight is dropped, and every later call fails too.
};

struct State {
  /// Has the next call of this name fail.
  void failNext(std::string call, Fault kind = Fault::Unknown) {
    countedCall = std::move(call);
    callsUntilFailure = 1;
    fault = kind;
  }
  void recover() {
    failNext("");
    callsUntilFailure = 0;
    isLost = false;
  }

  std::map<std::string, KernelCode> kernels;
  LaunchSeen lastLaunch;
  int liveObjects = 0; ///< Handles of any kind, and mappings.
  int eventsRecorded = 0;
  int mapsEncoded = 0;
  int builds = 0;         ///< Of PTX or SPIR-V.
  int unfinishedWork = 0; ///< In all streams.
  std::size_t largestAllocation = SIZE_MAX;
  /// Launches are checked and dropped, with no allocation.
  bool dropsLaunches = false;
  int initResult = 0;  ///< The `CUresult` of `cuInit`.
  int computeMode = 0; ///< The `CUcomputemode` of every device.
  bool buffersAreImages = false;

  /// If positive, the call that brings it to 0 meets `fault`, and is named.
  int callsUntilFailure = 0;
  std::string countedCall; ///< If not empty, others do not count.
  Fault fault = Fault::Unknown;
  std::string failedCall;
  bool isLost = false;
};

/// Use it only while no queue is at work.
State &state();

/// A green `CUcontext` with that many multiprocessors, or with 0 a context of
/// the kind that `cuCtxCreate` makes.
void *makeCudaContext(int device, int multiprocessors);

} // namespace hetero::test::fake

#endif // HETERO_TEST_RUNTIME_FAKE_CONTROL_H
