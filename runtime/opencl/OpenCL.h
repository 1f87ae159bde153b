// The OpenCL back end's classes.

#ifndef HETERO_RUNTIME_OPENCL_OPENCL_H
#define HETERO_RUNTIME_OPENCL_OPENCL_H

#include "runtime/device/Backend.h"
#include "runtime/opencl/Driver.h"

#include <mutex>

namespace hetero::runtime::opencl {

class OpenCLDevice : public Backend {
public:
  /// With no `context`, one is made on first use.
  OpenCLDevice(std::string name, cl_device_id device,
               OpenCLOwned<cl_context> context);

  std::unique_ptr<Memory> allocate(std::size_t bytes,
                                   Buffer::Kind kind) override;
  std::unique_ptr<Memory> wrapMemory(void *handle, std::size_t bytes) override;
  std::unique_ptr<Memory> borrow(void *start, std::size_t bytes,
                                 bool isReadOnly) override;
  std::unique_ptr<Stream> createStream() override;
  std::unique_ptr<Stream> wrapStream(void *handle) override;
  std::unique_ptr<Module> load(const Image &image) override;
  std::string binaryOf(const Image &image) override;

  void *context() override { return clContext(); }
  cl_context clContext();
  /// The queue of the blocking copies.
  cl_command_queue transferQueue();

  cl_device_id id;

private:
  void describe();
  void chooseTarget();
  void checkFitness();
  OpenCLOwned<cl_mem> createBuffer(cl_mem_flags flags, std::size_t bytes,
                                   void *host);
  void requireFormat(const Image &image) const;
  OpenCLOwned<cl_program> buildBinary(const std::string &binary);
  OpenCLOwned<cl_program> buildSpirv(const std::string &spirv);
  /// Refuses a caller's object that belongs to another context.
  void requireOwnContext(cl_context other, std::string_view object);

  const char *buildOptions = "";
  std::mutex mutex;
  OpenCLOwned<cl_context> ownContext;
  OpenCLOwned<cl_command_queue> transfers;
};

/// Waits for all commands in a queue.
inline void finish(cl_command_queue queue) {
  checkOutcome("clFinish", driver().Finish.unchecked(queue));
}

struct OpenCLFunction : Function {
  OpenCLOwned<cl_kernel> kernel;
  /// A kernel holds its arguments from when they are set until it is enqueued.
  std::mutex mutex;
};

} // namespace hetero::runtime::opencl

#endif // HETERO_RUNTIME_OPENCL_OPENCL_H
