// Where one call runs: the device, the stream, and the library of its results.

#ifndef HETERO_PYTHON_SITE_H
#define HETERO_PYTHON_SITE_H

#include "ForeignArray.h"
#include "hetero/Queue.h"

namespace hetero::python {

/// A call on arrays in GPU memory is added to their library's current stream.
/// A call on arrays in host memory is done when it returns.
class Site {
public:
  /// The first array leads, and with none NumPy does; nulls are skipped. The
  /// arrays must outlive the site.
  Site(List<const ForeignArray *> arrays,
       std::optional<std::string_view> deviceName);

  [[nodiscard]] const Device &device() const { return *chosen; }

  [[nodiscard]] Tensor tensor(const ElementSpan &view) const;

  /// A dense, uninitialised array from the leading library's allocator.
  [[nodiscard]] ForeignArray allocate(ElementType type,
                                      const Extents &sizes) const;
  /// What the caller gets for such an array, once it has been written.
  [[nodiscard]] nb::object result(const ForeignArray &array) const;

  void launch(const Kernel &kernel, List<Input> inputs,
              List<Tensor> outputs) const;
  /// Adds a copy between two places in the GPU's memory to the stream.
  void copyOnGpu(std::byte *to, std::byte *from, std::size_t bytes) const;

private:
  void follow(const ForeignArray &array);
  void launchAndWait(const Kernel &kernel, List<Input> inputs,
                     List<Tensor> outputs) const;
  void launchOnStream(const Kernel &kernel, List<Input> inputs,
                      List<Tensor> outputs) const;
  [[nodiscard]] std::optional<ForeignArray> tryScratch(std::size_t bytes) const;
  [[nodiscard]] ForeignArray receive(nb::handle fresh, ElementSpan view) const;
  [[nodiscard]] Buffer buffer(const ElementSpan &view) const;
  [[nodiscard]] int gpu() const {
    return leader ? leader->gpu : ForeignArray::kHost;
  }
  [[nodiscard]] bool isOnGpu() const { return gpu() != ForeignArray::kHost; }
  [[nodiscard]] const ArrayLibrary &library() const {
    return leader ? *leader->library : ArrayLibrary::numpy();
  }

  const ForeignArray *leader = nullptr;
  const Device *chosen = nullptr;
  void *stream = nullptr;
  const Queue *queue = nullptr; ///< Over that stream; null for host arrays.
};

} // namespace hetero::python

#endif // HETERO_PYTHON_SITE_H
