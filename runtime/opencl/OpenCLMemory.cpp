// OpenCL buffers.

#include "runtime/opencl/OpenCL.h"
#include "runtime/support/Errors.h"

namespace hetero::runtime::opencl {
namespace {

class OpenCLMemory : public Memory {
public:
  OpenCLMemory(OpenCLDevice &device, OpenCLOwned<cl_mem> owned,
               std::size_t size)
      : device(device), buffer(std::move(owned)) {
    handle = buffer.get();
    address = {handle, 0};
    bytes = size;
  }

  void read(std::size_t offset, void *to, std::size_t count) override {
    driver().EnqueueReadBuffer(device.transferQueue(), buffer.get(), CL_TRUE,
                               offset, count, to, 0, nullptr, nullptr);
  }

  void write(std::size_t offset, const void *from, std::size_t count) override {
    cl_command_queue queue = device.transferQueue();
    driver().EnqueueWriteBuffer(queue, buffer.get(), CL_TRUE, offset, count,
                                from, 0, nullptr, nullptr);
    // A blocking write promises only that `from` may be reused.
    finish(queue);
  }

  std::shared_ptr<void> map(std::size_t offset, std::size_t count) override {
    cl_command_queue queue = device.transferQueue();
    void *mapped = driver().EnqueueMapBuffer.create(
        queue, buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, offset, count,
        0, nullptr, nullptr);
    return {mapped, [this, queue](void *data) {
              unmapWith([&] {
                driver().EnqueueUnmapMemObject(queue, buffer.get(), data, 0,
                                               nullptr, nullptr);
                finish(queue);
              });
            }};
  }

private:
  OpenCLDevice &device;
  OpenCLOwned<cl_mem> buffer;
};

/// A caller's buffer may lie in host memory of any alignment, or in a parent
/// that other sub-buffers share.
Address addressOf(cl_mem buffer) {
  const auto &query = driver().GetMemObjectInfo;
  if (auto *host = query.get<void *>(buffer, CL_MEM_HOST_PTR))
    return Address::of(host);
  auto *parent = query.get<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  return {
      parent ? parent : buffer,
      static_cast<std::int64_t>(query.get<std::size_t>(buffer, CL_MEM_OFFSET))};
}

} // namespace

OpenCLOwned<cl_mem> OpenCLDevice::createBuffer(cl_mem_flags flags,
                                               std::size_t bytes, void *host) {
  cl_int status = CL_SUCCESS;
  OpenCLOwned<cl_mem> buffer(driver().CreateBuffer.unchecked(
      clContext(), flags, bytes, host, &status));
  if (status != CL_SUCCESS)
    check("clCreateBuffer", status, concat(bytes, " bytes on ", info.name));
  return buffer;
}

std::unique_ptr<Memory> OpenCLDevice::allocate(std::size_t bytes,
                                               Buffer::Kind kind) {
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  if (kind == Buffer::Kind::Pinned)
    flags |= CL_MEM_ALLOC_HOST_PTR;
  return std::make_unique<OpenCLMemory>(
      *this, createBuffer(flags, bytes, nullptr), bytes);
}

/// OpenCL lets such a buffer be read to, and written from, its own host memory.
std::unique_ptr<Memory> OpenCLDevice::borrow(void *start, std::size_t bytes,
                                             bool isReadOnly) {
  requireRoom(bytes);
  cl_mem_flags access = isReadOnly ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  auto memory = std::make_unique<OpenCLMemory>(
      *this, createBuffer(access | CL_MEM_USE_HOST_PTR, bytes, start), bytes);
  memory->address = Address::of(start);
  return memory;
}

std::unique_ptr<Memory> OpenCLDevice::wrapMemory(void *handle,
                                                 std::size_t bytes) {
  auto *buffer = static_cast<cl_mem>(handle);
  if (!buffer) // OpenCL has no empty buffers.
    return std::make_unique<OpenCLMemory>(*this, nullptr, 0);
  const auto &query = driver().GetMemObjectInfo;
  if (query.get<cl_mem_object_type>(buffer, CL_MEM_TYPE) !=
      CL_MEM_OBJECT_BUFFER)
    refuse("cannot wrap a cl_mem that is an image or a pipe");
  requireOwnContext(query.get<cl_context>(buffer, CL_MEM_CONTEXT), "cl_mem");
  if (auto size = query.get<std::size_t>(buffer, CL_MEM_SIZE); bytes > size)
    refuse("cannot wrap ", bytes, " bytes of a cl_mem that has ", size);
  driver().RetainMemObject(buffer);
  auto memory =
      std::make_unique<OpenCLMemory>(*this, OpenCLOwned<cl_mem>(buffer), bytes);
  memory->address = addressOf(buffer);
  return memory;
}

} // namespace hetero::runtime::opencl
