// What the JIT, the tools and the tests need beyond the public API. These are
// exported from the library, but may change with any release.

#ifndef HETERO_RUNTIME_INTERNAL_H
#define HETERO_RUNTIME_INTERNAL_H

#include "hetero/Error.h"
#include "hetero/Queue.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/artifact/TargetInfo.h"
#include "runtime/support/Elements.h"

#include <optional>

namespace hetero::runtime {

/// Throws for a device whose `info().problem` is set.
HETERO_API TargetInfo targetOf(const Device &device);

/// Makes one variant, or throws. It gives nothing if that would need the
/// compiler and `mayCompile` is false. It is called when a launch first needs
/// the variant, and again only if it gave none.
using Recipe = std::function<std::optional<Variant>(bool mayCompile)>;

/// How to run a program on certain arguments.
struct Choice {
  /// Its address tells variants apart. It lives as long as the chooser.
  const Recipe *recipe = nullptr;
  /// One number for each GEMM that leaves its slices of K to the launch.
  std::vector<std::int64_t> slices;
};

/// Must give the same choice for a guard every time, whatever has been compiled
/// so far: results would otherwise depend on history. It and its recipes are
/// called from several threads at once.
using Chooser = std::function<Choice(const Guard &)>;

/// Gives the text of the schedules that the chooser picks for a guard.
using ScheduleNamer = std::function<std::string(const Guard &)>;

HETERO_API Kernel makeKernel(const Device &device, Signature signature,
                             Chooser chooser);
HETERO_API Kernel makeKernel(const Device &device, Signature signature,
                             Chooser chooser, ScheduleNamer namer);

/// Compiles one variant for all sizes. It is called as a `Recipe` is, with the
/// first guard that has these views and this use of the workspace.
using Compiler = std::function<Variant(const Guard &)>;

HETERO_API Kernel makeKernel(const Device &device, Signature signature,
                             Compiler compiler);

HETERO_API const Signature &signatureOf(const Kernel &kernel);
HETERO_API std::size_t compiledVariants(const Kernel &kernel);

/// The variant that a launch with these arguments runs; compiles it if needed.
/// It lives as long as the kernel.
HETERO_API const Variant &variantFor(const Kernel &kernel, List<Input> inputs,
                                     List<Tensor> outputs);

/// The guard of dense row-major arguments in aligned memory, for compiling with
/// no device. `inputSizes` has an entry for each input (empty for a scalar).
HETERO_API Guard denseGuard(const Signature &signature,
                            List<Extents> inputSizes);

/// Has the device's driver build an image, and gives what `Image::binary`
/// should hold; or throws, as loading would. Empty, at no cost, on the host and
/// for PTX, which NVIDIA's drivers cache by themselves.
HETERO_API std::string driverBinary(const Device &device, const Image &image);

/// The `CUstream` or `cl_command_queue`; null for the host. Work that was
/// handed to the queue is in that stream when this returns.
HETERO_API void *nativeStream(const Queue &queue);
/// The `CUdeviceptr` or host pointer of the first byte, or the `cl_mem` that
/// the buffer is, or is a slice of.
HETERO_API void *nativeMemory(const Buffer &buffer);

/// Runs `body` with the device's CUDA context current, as NVIDIA's libraries
/// expect. On other devices it just runs it.
HETERO_API void withContext(const Device &device,
                            const std::function<void()> &body);

/// The copies that the runtime has decided to make for tensors, in this
/// process. Explicit reads, writes and copies of buffers do not count.
struct CopyCounts {
  std::int64_t toDevice = 0;
  std::int64_t toHost = 0;
  std::int64_t bytes = 0;
};
HETERO_API CopyCounts copyCounts();

/// Prepares to time `enqueue`, which launches on `queue` or works on its native
/// stream, and returns a function that runs that work once and gives its
/// seconds. On CUDA, `enqueue` is called once, with the context current, and
/// captured in a graph that is timed with events; so its tensors must be on the
/// device, and they and the kernels must outlive the result. Elsewhere it is
/// kept, and called and waited for each time.
HETERO_API std::function<double()> record(const Queue &queue,
                                          std::function<void()> enqueue);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_INTERNAL_H
