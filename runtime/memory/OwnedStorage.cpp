// Tensors in the runtime's own memory.
//
// There is a dense replica on each device that has used the tensor. A write
// leaves only its own replica current; an access to a stale one first copies
// the whole tensor, by way of the host's replica.

#include "runtime/memory/Storage.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

class OwnedStorage : public Storage {
public:
  explicit OwnedStorage(const Layout &layout) : bytes(layout.highByte()) {}

  Placement place(Submission &submission, const View &view,
                  AccessMode access) override {
    Replica &replica = replicaOn(submission.backend());
    const Layout &layout = view.layout();
    bool replacesAll = access == AccessMode::Write &&
                       layout.elements() * layout.width() == bytes;
    if (!replacesAll)
      refresh(submission, replica);
    Memory *memory = replica.allocation.memory.get();
    return {&replica.allocation.log(),
            Region(memory->address + view.region.origin().byte, view.layout()),
            memory};
  }

  void written(Submission &, const View &,
               const Placement &placement) override {
    for (Replica &replica : replicas)
      replica.isCurrent = replica.allocation.memory.get() == placement.memory;
  }

private:
  struct Replica {
    Replica(const std::shared_ptr<Backend> &backend, std::size_t bytes)
        : allocation(backend, bytes) {}
    Allocation allocation;
    bool isCurrent = false;
  };

  Replica &replicaOn(const std::shared_ptr<Backend> &backend) {
    for (Replica &replica : replicas)
      if (replica.allocation.backend == backend)
        return replica;
    return replicas.emplace_back(backend, bytes);
  }

  void refresh(Submission &submission, Replica &replica) {
    if (replica.isCurrent)
      return;
    auto current = std::ranges::find_if(replicas, &Replica::isCurrent);
    if (current == replicas.end())
      return; // Never written.
    submission.requireLive();
    Replica &host = replicaOn(hostDevice());
    if (!host.isCurrent)
      copy(submission, host, *current);
    if (!replica.isCurrent)
      copy(submission, replica, host);
  }

  void copy(Submission &submission, Replica &to, Replica &from) const {
    Allocation &source = from.allocation;
    Allocation &target = to.allocation;
    submission.use(source.log(), source.whole(), AccessMode::Read);
    submission.use(target.log(), target.whole(), AccessMode::Write);
    submission.commitOnHost([&source, &target, count = bytes] {
      copyThroughHost(*target.memory, 0, *source.memory, 0, count);
    });
    countCopy(*target.backend, bytes);
    to.isCurrent = true;
  }

  std::int64_t bytes;
  std::list<Replica> replicas;
};

} // namespace

View ownedView(const Layout &layout) {
  auto storage = std::make_shared<OwnedStorage>(layout);
  Region region(Address{storage.get(), 0}, layout);
  return {std::move(storage), region};
}

} // namespace hetero::runtime
