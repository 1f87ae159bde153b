#include "Site.h"

#include "Devices.h"
#include "Interpreter.h"

namespace hetero::python {

Site::Site(List<const Array *> arrays,
           std::optional<std::string_view> deviceName) {
  for (const Array *array : arrays)
    if (array)
      follow(*array);
  if (!isOnGpu()) {
    chosen = &deviceNamed(deviceName.value_or("host"));
    return;
  }
  chosen = &cudaDevice(leader->gpu);
  // `cuda` and `gpu` leave open which one, so the arrays decide.
  if (deviceName && deviceName != "cuda" && deviceName != "gpu" &&
      deviceName != chosen->name())
    refuse("device is '", *deviceName, "', but ", leader->name, " is on ",
           leader->location());
}

void Site::follow(const Array &array) {
  if (!leader) {
    leader = &array;
    if (isOnGpu())
      stream = array.library->currentStream(array.gpu);
  } else if (array.gpu != leader->gpu) {
    refuse(leader->name, " is on ", leader->location(), ", but ", array.name,
           " is on ", array.location());
  } else if (isOnGpu() && array.library != leader->library &&
             array.library->currentStream(array.gpu) != stream) {
    refuse(leader->name, " and ", array.name,
           " come from libraries whose current streams differ");
  }
}

Buffer Site::buffer(const View &view) const {
  std::span<std::byte> bytes = view.bytes();
  return Buffer::wrap(device(), bytes.data(), bytes.size());
}

Tensor Site::tensor(const View &view) const {
  if (!isOnGpu())
    return {static_cast<void *>(view.data), view.type, view.sizes,
            view.strides};
  std::int64_t offset = (view.data - view.bytes().data()) / bytesOf(view.type);
  return {buffer(view), view.type, view.sizes, view.strides, offset};
}

Array Site::allocate(ElementType type, const Extents &sizes) const {
  nb::list shape;
  for (std::int64_t size : sizes)
    shape.append(size);
  Array array(library().empty(like(), shape, nameOf(type)), "the result");
  // A subclass or a mode of the library can change what it allocates.
  if (leader && array.gpu != leader->gpu)
    refuse(leader->name, " is on ", leader->location(),
           ", but its library put the result on ", array.location());
  return array;
}

nb::object Site::result(const Array &array) const {
  return library().adopt(like(), array.object);
}

void Site::launch(const Kernel &kernel, List<Input> inputs,
                  List<Tensor> outputs) const {
  if (isOnGpu())
    return launchOnStream(kernel, inputs, outputs);
  giveBack(withoutGil([&, queue = takeIdleQueue(device())] {
    queue.launch(kernel, inputs, outputs).wait();
    return queue;
  }));
}

std::optional<Array> Site::tryScratch(std::size_t bytes) const {
  nb::object scratch = library().scratch(like(), bytes);
  if (scratch.is_none())
    return std::nullopt;
  return Array(scratch, "the workspace");
}

/// The workspace comes from the library's allocator, and goes back to it at
/// once. The queue's own would be shared by all CUDA graphs that were captured
/// on this stream, which may be replayed side by side, and would never be
/// freed.
void Site::launchOnStream(const Kernel &kernel, List<Input> inputs,
                          List<Tensor> outputs) const {
  const Queue &queue = streamQueue(device(), stream);
  std::size_t bytes = withoutGil([&] {
    std::size_t wanted = kernel.workspaceBytes(inputs, outputs);
    if (wanted == 0)
      queue.launch(kernel, inputs, outputs);
    return wanted;
  });
  if (bytes == 0)
    return;
  // With an empty workspace, a variant that needs none runs.
  std::optional<Array> scratch = tryScratch(bytes);
  LaunchOptions options{.workspace = scratch
                                         ? buffer(*scratch)
                                         : Buffer::wrap(device(), nullptr, 0)};
  withoutGil([&] { return queue.launch(kernel, inputs, outputs, options); });
}

} // namespace hetero::python
