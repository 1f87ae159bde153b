// Where one call runs: the device, the stream, and the library of its results.

#ifndef HETERO_PYTHON_SITE_H
#define HETERO_PYTHON_SITE_H

#include "Array.h"
#include "hetero/Queue.h"

namespace hetero::python {

/// A call on arrays in GPU memory is added to their library's current stream.
/// A call on arrays in host memory is done when it returns.
class Site {
public:
  /// The first array leads, and with none NumPy does; nulls are skipped. The
  /// arrays must outlive the site.
  Site(List<const Array *> arrays, std::optional<std::string_view> deviceName);

  [[nodiscard]] const Device &device() const { return *chosen; }

  [[nodiscard]] Tensor tensor(const View &view) const;

  /// A dense, uninitialised array from the leading library's allocator.
  [[nodiscard]] Array allocate(ElementType type, const Extents &sizes) const;
  /// What the caller gets for such an array, once it has been written.
  [[nodiscard]] nb::object result(const Array &array) const;

  void launch(const Kernel &kernel, List<Input> inputs,
              List<Tensor> outputs) const;
  /// Adds a copy between two places in the GPU's memory to the stream.
  void copyOnGpu(std::byte *to, std::byte *from, std::size_t bytes) const;

private:
  void follow(const Array &array);
  void launchAndWait(const Kernel &kernel, List<Input> inputs,
                     List<Tensor> outputs) const;
  void launchOnStream(const Kernel &kernel, List<Input> inputs,
                      List<Tensor> outputs) const;
  [[nodiscard]] std::optional<Array> tryScratch(std::size_t bytes) const;
  [[nodiscard]] Array receive(nb::handle fresh, View view) const;
  [[nodiscard]] Buffer buffer(const View &view) const;
  [[nodiscard]] int gpu() const { return leader ? leader->gpu : Array::kHost; }
  [[nodiscard]] bool isOnGpu() const { return gpu() != Array::kHost; }
  [[nodiscard]] const Library &library() const {
    return leader ? *leader->library : Library::numpy();
  }

  const Array *leader = nullptr;
  const Device *chosen = nullptr;
  void *stream = nullptr;
  const Queue *queue = nullptr; ///< Over that stream; null for host arrays.
};

} // namespace hetero::python

#endif // HETERO_PYTHON_SITE_H
