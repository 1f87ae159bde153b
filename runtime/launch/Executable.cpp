#include "runtime/launch/Executable.h"

#include "runtime/artifact/LinkObject.h"
#include "runtime/artifact/Validate.h"
#include "runtime/launch/BufferViews.h"
#include "runtime/launch/ConstantPool.h"

#include <algorithm>

namespace hetero::runtime {
namespace {

/// CUDA's limit along x, and what a kernel's 32-bit block index can count.
constexpr std::int64_t kMaxBlocks = std::numeric_limits<std::int32_t>::max();

/// Checks a variant, links what host code is not linked yet, and takes the
/// device's copy of the shared constants.
Variant prepare(const std::shared_ptr<Backend> &backend,
                const Signature &signature, Variant variant) {
  explainMalformed(Error::Code::Internal,
                   concat("a variant of ", signature.name), [&] {
                     checkCode(signature, variant,
                               variant.pool ? variant.pool->sizes()
                                            : std::span<const std::size_t>());
                   });
  for (Image &image : variant.images)
    if (backend->isHost() && image.format == Image::Format::Object &&
        !image.lookup)
      linkObject(image);
  if (variant.pool)
    variant.pool = variant.pool->on(backend);
  return variant;
}

bool dependsOnScalars(const Variant &variant) {
  bool reads = false;
  auto visit = [&](const Size &size) { reads |= readsScalar(size.formula); };
  for (const Temporary &temporary : variant.temporaries)
    std::ranges::for_each(temporary.sizes, visit);
  for (const BufferView &view : variant.views) {
    std::ranges::for_each(view.offsets, visit);
    std::ranges::for_each(view.axes, visit, &BufferView::Axis::size);
    std::ranges::for_each(view.axes, visit, &BufferView::Axis::step);
  }
  for (const Launch &launch : variant.launches)
    std::ranges::for_each(launch.grid.axes, visit, &GridRule::Axis::size);
  return reads;
}

} // namespace

static bool reachesElements(const Variant &variant, int buffer) {
  for (const Launch &launch : variant.launches)
    for (const Argument &argument : launch.arguments)
      if (argument.buffer == buffer && argument.kind != Argument::Kind::Size)
        return true;
  return std::ranges::count(variant.views, buffer, &BufferView::buffer) > 0;
}

Executable::Executable(const std::shared_ptr<Backend> &backend,
                       const Signature &signature, Variant compiled)
    : variant(prepare(backend, signature, std::move(compiled))),
      plansReadScalars(dependsOnScalars(variant)), backend(*backend),
      arguments(signature.inputs.size() + signature.outputs.size()),
      isIgnored(arguments) {
  for (const Parameter &output : signature.outputs)
    if (output.updatedInput >= 0)
      isIgnored[output.updatedInput] =
          !reachesElements(variant, output.updatedInput);
  for (const Image &image : variant.images)
    modules.push_back(backend->load(image));
  for (const Launch &launch : variant.launches)
    functions.push_back(modules[launch.image]->function(launch));
  for (const Constant &constant : variant.constants)
    bind(constant);
  for (std::size_t index = 0; index < variant.temporaries.size(); ++index) {
    std::size_t slot = variant.temporaries[index].slot;
    slots.resize(std::max(slots.size(), slot + 1));
    slots[slot].push_back(index);
  }
}

Executable::~Executable() { log.retire(code()); }

const Region &Executable::code() {
  static const Region region(Address{}, std::size_t{1});
  return region;
}

void Executable::bind(const Constant &constant) {
  Layout layout = Layout::checked(constant.type, constant.sizes);
  if (constant.data >= 0) {
    constants.push_back({layout, variant.pool->handle(constant.data)});
    return;
  }
  Memory &memory =
      *constantMemory.emplace_back(backend.obtain(constant.bytes.size()));
  if (!constant.bytes.empty())
    memory.write(0, constant.bytes.data(), constant.bytes.size());
  constants.push_back({layout, memory.handle});
}

std::size_t Executable::planTemporaries(std::span<Binding> bindings,
                                        Slices slices) const {
  std::int64_t start = 0;
  for (const auto &slot : slots) {
    std::int64_t bytes = 0;
    for (std::size_t index : slot) {
      const Temporary &temporary = variant.temporaries[index];
      Extents sizes = extentsOfRank(temporary.sizes.size());
      for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        sizes[axis] = resolve(temporary.sizes[axis], bindings, slices);
      Layout layout = Layout::padded(
          temporary.type, sizes, sizes.empty() ? -1 : temporary.unitAxis,
          temporary.isDense ? 1 : kAllocationAlignment);
      bytes = std::max(bytes, layout.highByte());
      bindings[firstTemporary() + index] = {layout, nullptr, start};
    }
    // Past kMaxBytes no allocation succeeds, so the sum need not be exact.
    start = std::min(start + roundUp(bytes, kAllocationAlignment), kMaxBytes);
  }
  return start;
}

std::int64_t Executable::countBlocks(std::size_t index,
                                     std::span<const Binding> bindings,
                                     Slices slices) const {
  const Launch &launch = variant.launches[index];
  std::int64_t tiles = 1;
  for (const GridRule::Axis &axis : launch.grid.axes)
    tiles = std::min(
        tiles * ceilDiv(resolve(axis.size, bindings, slices), axis.tile),
        kMaxBlocks + 1);
  if (tiles * launch.cluster > kMaxBlocks)
    fail(Error::Code::Unsupported, "at these sizes the kernel ", launch.kernel,
         " has more blocks than the ", kMaxBlocks, " that a grid on ",
         backend.info.name, " can hold");
  if (launch.grid.resident > 0) {
    std::int64_t room = std::min(backend.target.multiprocessors *
                                     launch.grid.resident / launch.cluster,
                                 functions[index]->maxResidentClusters);
    tiles = std::min(tiles, std::max<std::int64_t>(room, 1));
  }
  return tiles * launch.cluster;
}

std::size_t Executable::plan(Dispatch &dispatch, Slices slices) const {
  auto &[bindings, blocks] = dispatch;
  bindings.resize(arguments);
  bindings.insert(bindings.end(), constants.begin(), constants.end());
  bindings.resize(firstView());
  blocks.clear();
  for (std::size_t launch = 0; launch < variant.launches.size(); ++launch)
    blocks.push_back(countBlocks(launch, bindings, slices));
  std::size_t workspaceBytes = planTemporaries(bindings, slices);
  for (const BufferView &view : variant.views)
    bindings.push_back(planView(view, bindings));
  return workspaceBytes;
}

void Executable::bindWorkspace(Dispatch &dispatch, const Memory &memory,
                               std::size_t start) const {
  for (Binding &binding :
       std::span(dispatch.bindings)
           .subspan(firstTemporary(), variant.temporaries.size())) {
    binding.handle = memory.handle;
    binding.offset += static_cast<std::int64_t>(start);
  }
}

void Executable::bindViews(Dispatch &dispatch) const {
  for (std::size_t index = firstView();
       const BufferView &view : variant.views) {
    const Binding &buffer = dispatch.bindings[view.buffer];
    Binding &binding = dispatch.bindings[index++];
    binding.handle = buffer.handle;
    binding.offset += buffer.offset;
  }
}

void Executable::run(Stream &stream, const Dispatch &dispatch) const {
  for (std::size_t index = 0; index < functions.size(); ++index)
    if (dispatch.blocks[index] > 0)
      stream.launch(*functions[index], variant.launches[index],
                    dispatch.blocks[index], dispatch.bindings);
}

} // namespace hetero::runtime
