// Where a tensor's elements live, and how they reach a device.

#ifndef HETERO_RUNTIME_MEMORY_STORAGE_H
#define HETERO_RUNTIME_MEMORY_STORAGE_H

#include "runtime/memory/Allocation.h"
#include "runtime/queue/Submission.h"

namespace hetero::runtime {

class Storage;

/// What a `Tensor` is.
struct View {
  std::shared_ptr<Storage> storage;
  Region region;

  [[nodiscard]] const Layout &layout() const { return region.layout(); }
};

/// A view's elements on one device.
struct Placement {
  AccessLog *log = nullptr;
  Region region;
  Memory *memory = nullptr; ///< Null for borrowed memory on the host device.

  void bind(Binding &binding) const;
};

/// Shared by a tensor and its views. All but `preview` is called with the
/// planning lock held, and only for views that are not empty.
class Storage : public Resource {
public:
  /// The layout that a device will see, and an offset with its alignment.
  /// Refuses a view that cannot be used there.
  [[nodiscard]] virtual Binding preview(const View &view,
                                        const Backend &device) const;

  /// Plans any copy that must precede an access by the submission's device.
  virtual Placement place(Submission &submission, const View &view,
                          AccessMode access) = 0;
  /// Plans what must follow the task that wrote the view.
  virtual void written(Submission &submission, const View &view,
                       const Placement &placement) {}

  bool isReadOnly = false;
};

/// The three kinds of tensor.
View borrowedView(const void *data, const Layout &layout, bool isReadOnly);
View bufferView(const Buffer &buffer, const Layout &layout,
                std::int64_t offset);
View ownedView(const Layout &layout);

/// Counts a copy that was planned for a tensor.
void countCopy(const Backend &to, std::int64_t bytes);

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_MEMORY_STORAGE_H
