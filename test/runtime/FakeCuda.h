// Controls a stand-in for libcuda.so.1 with two sm_90 devices and one too old.
//
// It is as lazy as CUDA allows: work in a stream runs only when something waits
// for it, so a missing wait gives a wrong result every time. It refuses calls
// with no current context, and calls that a capture forbids.

#ifndef HETERO_TEST_RUNTIME_FAKECUDA_H
#define HETERO_TEST_RUNTIME_FAKECUDA_H

#include "runtime/Artifact.h"

#include <map>

namespace hetero::test::fake {

inline constexpr int kMultiprocessors = 132;
inline constexpr int kActiveClusters = 60;

struct KernelCode {
  runtime::HostKernel code;
  std::vector<std::size_t> parameterBytes;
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

struct State {
  std::map<std::string, KernelCode> kernels;
  LaunchSeen lastLaunch;
  int liveObjects = 0; ///< Memory, modules, streams, events and graphs.
  int eventsRecorded = 0;
  int mapsEncoded = 0;
  int unfinishedWork = 0; ///< In all streams.
  std::size_t largestAllocation = SIZE_MAX;
  /// If positive, the call that brings it to 0 fails, and is named below.
  int callsUntilFailure = 0;
  std::string failedCall;
  /// Launches are checked and dropped, with no allocation.
  bool dropsLaunches = false;
};

/// Use it only while no queue is at work.
State &state();

} // namespace hetero::test::fake

#endif // HETERO_TEST_RUNTIME_FAKECUDA_H
