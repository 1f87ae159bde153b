#include "Site.h"

#include "Devices.h"
#include "Interpreter.h"

#include <bit>

namespace hetero::python {

namespace {

/// Wrapping a call's arrays costs as much as launching on them, and a library's
/// allocator hands out the same addresses again and again. So recent wrappers,
/// which own nothing, are kept. Each serves one queue: the runtime would
/// otherwise order streams whose arrays merely had the same address.
struct Wrapped {
  const Queue *queue = nullptr;
  ElementSpan view;
  std::optional<Tensor> tensor;
};

Wrapped &slotFor(const ElementSpan &view) {
  constexpr int kIndexBits = 10;
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  static auto &slots = *new std::array<Wrapped, 1 << kIndexBits>;
  std::uint64_t hash = std::bit_cast<std::uintptr_t>(view.data) * kGoldenRatio;
  for (std::size_t axis = 0; axis < view.sizes.size(); ++axis)
    hash = (hash + view.sizes[axis] + 2 * view.strides[axis]) * kGoldenRatio;
  return slots[hash >> (64 - kIndexBits)];
}

nb::object tupleOf(const Extents &extents) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(extents)));
  if (!tuple)
    throw nb::python_error();
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(axis),
                    nb::int_(extents[axis]).release().ptr());
  return tuple;
}

} // namespace

Site::Site(List<const ForeignArray *> arrays,
           std::optional<std::string_view> deviceName) {
  for (const ForeignArray *array : arrays)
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
  queue = &streamQueue(*chosen, stream);
}

void Site::follow(const ForeignArray &array) {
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

Buffer Site::buffer(const ElementSpan &view) const {
  std::span<std::byte> bytes = view.bytes();
  return Buffer::wrap(device(), bytes.data(), bytes.size());
}

Tensor Site::tensor(const ElementSpan &view) const {
  if (!isOnGpu())
    return {static_cast<void *>(view.data), view.type, view.sizes,
            view.strides};
  Wrapped &slot = slotFor(view);
  if (slot.queue != queue || slot.view != view) {
    std::int64_t offset =
        (view.data - view.bytes().data()) / bytesOf(view.type);
    slot = {queue, view,
            Tensor(buffer(view), view.type, view.sizes, view.strides, offset)};
  }
  return *slot.tensor;
}

/// `fresh` is what the adapter's `empty` or `scratch` gave.
ForeignArray Site::receive(nb::handle fresh, ElementSpan view) const {
  nb::handle object = PyTuple_GetItem(fresh.ptr(), 0);
  nb::handle address = PyTuple_GetItem(fresh.ptr(), 1);
  if (address.is_none()) {
    ArrayLibrary::Context context;
    return {object, "the result", context};
  }
  view.data = std::bit_cast<std::byte *>(nb::cast<std::uintptr_t>(address));
  return {object, library(), gpu(), view};
}

ForeignArray Site::allocate(ElementType type, const Extents &sizes) const {
  ElementSpan view{
      .type = type, .sizes = sizes, .strides = denseStrides(sizes)};
  ForeignArray array =
      receive(library().empty(gpu(), tupleOf(sizes), tupleOf(view.strides),
                              pythonNameOf(type)),
              view);
  // A library without an adapter of its own gets NumPy's arrays.
  if (array.gpu != gpu())
    refuse(leader->name, " is a ", nb::inst_name(leader->object).c_str(),
           " on ", leader->location(),
           ", where Hetero can allocate only PyTorch's and CuPy's arrays; "
           "torch.from_dlpack and cupy.from_dlpack convert without a copy");
  return array;
}

nb::object Site::result(const ForeignArray &array) const {
  nb::handle adopt = library().adopt;
  return adopt.is_none() ? array.object : adopt(leader->object, array.object);
}

void Site::launch(const Kernel &kernel, List<Input> inputs,
                  List<Tensor> outputs) const {
  if (isOnGpu())
    return launchOnStream(kernel, inputs, outputs);
  launchAndWait(kernel, inputs, outputs);
}

void Site::copyOnGpu(std::byte *to, std::byte *from, std::size_t bytes) const {
  ReleasedGil released;
  queue->copy(Buffer::wrap(device(), to, bytes),
              Buffer::wrap(device(), from, bytes));
}

/// A queue keeps its workspace for as long as it lives. That saves small calls
/// an allocation, but a queue that has served a large one is dropped.
void Site::launchAndWait(const Kernel &kernel, List<Input> inputs,
                         List<Tensor> outputs) const {
  constexpr std::size_t kMaxKeptWorkspaceBytes = std::size_t{16} << 20;
  std::optional<Queue> idle = takeIdleQueue(device());
  bool isKept = interruptibly([&] {
    idle->launch(kernel, inputs, outputs).wait();
    if (kernel.workspaceBytes(inputs, outputs) > kMaxKeptWorkspaceBytes)
      idle.reset();
    return idle.has_value();
  });
  if (isKept)
    giveBack(std::move(*idle));
}

std::optional<ForeignArray> Site::tryScratch(std::size_t bytes) const {
  nb::object scratch = library().scratch(gpu(), bytes);
  if (scratch.is_none())
    return std::nullopt;
  return receive(scratch,
                 {.type = ElementType::U8, .sizes = bytes, .strides = 1});
}

/// The workspace comes from the library's allocator, and goes back to it at
/// once. The queue's own would be shared by all CUDA graphs that were captured
/// on this stream, which may be replayed side by side, and would never be
/// freed.
void Site::launchOnStream(const Kernel &kernel, List<Input> inputs,
                          List<Tensor> outputs) const {
  std::size_t bytes = withoutGil([&] {
    std::size_t wanted = kernel.workspaceBytes(inputs, outputs);
    if (wanted == 0)
      queue->launch(kernel, inputs, outputs);
    return wanted;
  });
  if (bytes == 0)
    return;
  // With an empty workspace, a variant that needs none runs.
  std::optional<ForeignArray> scratch = tryScratch(bytes);
  LaunchOptions options{.workspace = scratch
                                         ? buffer(*scratch)
                                         : Buffer::wrap(device(), nullptr, 0)};
  withoutGil([&] { return queue->launch(kernel, inputs, outputs, options); });
}

} // namespace hetero::python
