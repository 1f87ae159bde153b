// What a whole block does to a tile. A buffer here is its lines one after
// another: swizzles and padding matter only once threads work out addresses.

#include "check/simulate/Code.h"

#include "dialects/hetero/MatrixInstruction.h"
#include "dialects/tile/Im2col.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

/// The sizes of a view. A `tile.clip` has the number of the tensor that it
/// clips, and so must be asked for its own size.
class ViewSizes {
public:
  ViewSizes(Translator &t, Value view) : view(t(view)) {
    for (; auto clip = view.getDefiningOp<tile::ClipOp>();
         view = clip.getView())
      ends.emplace_back(clip.getAxis(), t(clip.getEnd()));
  }

  Indices read(const Thread &thread) const {
    Indices sizes = thread.launch->machine.tensor(thread[view]).sizes;
    for (auto [axis, end] : llvm::reverse(ends))
      sizes[axis] = static_cast<int32_t>(thread[end]);
    return sizes;
  }

private:
  RegisterNumber view;
  SmallVector<std::pair<size_t, RegisterNumber>, 1> ends;
};

/// The element of the image at `position` of its im2col matrix, or null.
std::byte *findInImage(GlobalTensor &image, const tile::Im2col &im2col,
                       const Indices &position) {
  int64_t row = position[position.size() - 2];
  int64_t tap = position.back() / im2col.channels;
  Indices at(image.sizes.size());
  at[im2col.channelAxis] = position.back() % im2col.channels;
  for (const tile::Im2col::Spatial &axis : llvm::reverse(im2col.spatial)) {
    at[axis.axis] = axis.start + row % axis.positions * axis.stride +
                    tap % axis.taps * axis.dilation;
    row /= axis.positions;
    tap /= axis.taps;
  }
  at.front() = row + (position.size() > 2 ? position.front() : 0);
  return tap == 0 ? image.find(at) : nullptr;
}

/// Connects a tile's elements with those of a view.
class WindowMap {
public:
  template <typename Op>
  WindowMap(Translator &t, Op op, ShapedType tile, Value condition = {})
      : view(t(op.getView())), viewSizes(t, op.getView()),
        origin(t(op.getOrigin())), axes(op.getAxes()),
        inBounds(op.getInBounds()), shape(tile.getShape()),
        format(NumberFormat::of(tile)) {
    if (condition)
      this->condition = t(condition);
    if (auto windows = op.getView().template getDefiningOp<tile::Im2colOp>())
      im2col = tile::Im2col::of(windows);
  }

  void load(const Thread &thread, Word *tile) const {
    std::fill_n(tile, shape[0] * shape[1], 0);
    if (!condition || thread[*condition])
      visit(thread, shape, [&](int64_t index, std::byte *element) {
        tile[index] = format.load(element);
      });
  }

  void store(const Thread &thread, const Word *tile) const {
    auto extent = [&](int64_t axis) {
      return llvm::is_contained(axes, axis) ? shape[axis] : 1;
    };
    visit(thread, {extent(0), extent(1)},
          [&](int64_t index, std::byte *element) {
            format.store(tile[index], element);
          });
  }

private:
  /// Visits those of the first `extents` rows and columns that the view has.
  void visit(const Thread &thread, ArrayRef<int64_t> extents,
             function_ref<void(int64_t, std::byte *)> visitor) const {
    GlobalTensor &tensor = thread.launch->machine.tensor(thread[view]);
    Indices start = readIndices(thread, origin), position = start;
    Indices sizes = viewSizes.read(thread);
    for (auto [axis, along] : llvm::enumerate(axes))
      if (int64_t end = start[axis] + (along < 0 ? 1 : shape[along]);
          !im2col && inBounds[axis] && (start[axis] < 0 || end > sizes[axis]))
        throw Fault("is in_bounds along axis {0}, but takes elements {1} to "
                    "{2} of {3}",
                    axis, start[axis], end - 1, sizes[axis]);
    forEachPosition(extents, [&](const Indices &place) {
      for (size_t axis = 0; axis < axes.size(); ++axis) {
        position[axis] = start[axis] + (axes[axis] < 0 ? 0 : place[axes[axis]]);
        if (!im2col && position[axis] >= sizes[axis])
          return;
      }
      if (std::byte *element = im2col ? findInImage(tensor, *im2col, position)
                                      : tensor.find(position))
        visitor(place[0] * shape[1] + place[1], element);
    });
  }

  RegisterNumber view;
  ViewSizes viewSizes;
  Registers origin;
  std::optional<RegisterNumber> condition;
  std::optional<tile::Im2col> im2col; ///< The view is then the image.
  ArrayRef<int64_t> axes;
  ArrayRef<bool> inBounds;
  ArrayRef<int64_t> shape;
  NumberFormat format;
};

/// Where a buffer's element number `index` is in its tile.
int64_t placeInTile(tile::BufferType type, int64_t index) {
  int64_t length = type.getLineLength();
  return type.getMinor() == 1
             ? index
             : index % length * type.getNumLines() + index / length;
}

/// Writes `count` of a buffer's elements, from number `first` on, to `bytes`.
void writeElements(tile::BufferType type, const Word *tile, int64_t first,
                   int64_t count, std::byte *bytes) {
  NumberFormat format = NumberFormat::of(type.getTile());
  for (int64_t i = 0; i < count; ++i)
    format.store(tile[placeInTile(type, first + i)], bytes + i * format.bytes);
}

/// An operand of `tile.mma`.
struct MmaOperand {
  MmaOperand(Translator &t, tile::MmaOp mma, int64_t side)
      : from(t(mma->getOperand(side))), side(side), isAsync(mma.getAsync()),
        type(tile::tileTypeOf(mma->getOperand(side))),
        buffer(dyn_cast<tile::BufferType>(mma->getOperand(side).getType())),
        factor{NumberFormat::of(type),
               side ? mma.getUnsignedB() : mma.getUnsignedA()} {
    factor.isTf32 =
        type.getElementType().isF32() &&
        ir::MatrixInstruction::of(mma.resolveInstruction()).usesTensorCores;
  }

  /// Widened, with its lines along K.
  std::vector<Word> read(Thread &thread, const NumberFormat &sum) const {
    int64_t count = type.getNumElements(), columns = type.getDimSize(1);
    const std::byte *bytes = nullptr;
    if (buffer) {
      Span span = {static_cast<int64_t>(thread[from]),
                   count * factor.format.bytes};
      bytes = thread.read(span.start, span.size, 1);
      if (isAsync) {
        thread.block->shared.startRead(span);
        thread.warp->products.open.push_back(span);
      }
    }
    std::vector<Word> lines(count);
    for (int64_t i = 0; i < count; ++i) {
      int64_t place = buffer ? placeInTile(buffer, i) : i;
      if (side == 1)
        place = place % columns * (count / columns) + place / columns;
      lines[place] = factor.widen(
          buffer ? factor.format.load(bytes + i * factor.format.bytes)
                 : thread[from + i],
          sum);
    }
    return lines;
  }

  RegisterNumber from;
  int64_t side;
  bool isAsync;
  VectorType type;
  tile::BufferType buffer;
  DotOperand factor;
};

/// The blocks that get what one block copies, and which part that block copies.
struct Multicast {
  Indices ranks;
  int64_t part = 0;
};

Multicast multicastOf(const Thread &thread, std::array<int64_t, 2> cluster,
                      std::optional<uint64_t> axis) {
  int64_t rank = thread.block->number % thread.launch->clusterBlocks;
  if (!axis)
    return {{rank}};
  int64_t stride = *axis == 0 ? 1 : cluster[0];
  Multicast multicast{.part = rank / stride % cluster[*axis]};
  for (int64_t peer = 0; peer < cluster[*axis]; ++peer)
    multicast.ranks.push_back(rank + (peer - multicast.part) * stride);
  return multicast;
}

void startCopy(Thread &thread, const WindowMap &window, tile::BufferType type,
               int64_t address, const Multicast &multicast) {
  const Ring &ring = thread.launch->code.ring;
  int64_t stage = ring.stageAt(address);
  if (stage < 0)
    throw Fault("fills a buffer that is not a ring's");
  thread.checkWrite(address);
  std::vector<Word> tile(type.getTile().getNumElements());
  window.load(thread, tile.data());
  int64_t count = std::ssize(tile) / std::ssize(multicast.ranks);
  int64_t bytes = count * NumberFormat::of(type.getTile()).bytes;
  Span span = {address + multicast.part * bytes, bytes};
  for (int64_t rank : multicast.ranks) {
    ThreadBlock &block = thread.launch->blockOfRank(rank);
    writeElements(type, tile.data(), multicast.part * count, count,
                  block.shared.startWrite(span));
    (ring.signal == tile::Signal::Mbarriers
         ? block.mbarrier(Ring::full(stage)).incoming
         : thread.copies.open)
        .push_back(span);
  }
}

Indices countTiles(const Thread &thread, const Registers &sizes,
                   ArrayRef<int64_t> shape) {
  Indices counts = readIndices(thread, sizes);
  for (auto [count, extent] : llvm::zip(counts, shape))
    count = llvm::divideCeilSigned(count, extent);
  return counts;
}

struct BlockOps {
  void translate(tile::DimOp op) {
    t.define([sizes = ViewSizes(t, op.getView()), axis = op.getAxis()](
                 Thread &thread) { return sizes.read(thread)[axis]; });
  }

  void translate(tile::ClipOp op) {
    t.define([view = t(op.getView()), sizes = ViewSizes(t, op.getView()),
              axis = op.getAxis(), end = t(op.getEnd())](Thread &thread) {
      if (Word size = sizes.read(thread)[axis]; thread[end] > size)
        throw Fault("ends at {0}, but the view's size is {1}",
                    static_cast<int32_t>(thread[end]), size);
      return thread[view];
    });
  }

  void translate(tile::CountOp op) {
    t.define([sizes = t(op.getSizes()), shape = op.getShape()](Thread &thread) {
      return llvm::product_of(countTiles(thread, sizes, shape));
    });
  }

  void translate(tile::Im2colOp op) { t.move(op.getImage(), op.getResult()); }

  void translate(tile::GridOp op) {
    t.emit([sizes = t(op.getSizes()), shape = op.getShape(),
            isResident = op.getResident() != 0,
            to = t(op.getResults())](Thread &thread) {
      KernelRun &launch = *thread.launch;
      int64_t count = llvm::product_of(countTiles(thread, sizes, shape));
      launch.clusters = std::max<int64_t>(
          isResident ? std::min(count, kResidentClusters) : count, 1);
      thread[to[0]] = thread.block->number / launch.clusterBlocks;
      thread[to[1]] = count;
      thread[to[2]] = launch.clusters;
    });
  }

  void translate(tile::OriginOp op) {
    t.emit([from = t(op.getNumber()), sizes = t(op.getSizes()),
            shape = op.getShape(), to = t(op.getOrigin())](Thread &thread) {
      Indices counts = countTiles(thread, sizes, shape);
      Word number = thread[from];
      for (size_t axis = counts.size(); axis-- > 0;) {
        Word count = axis ? std::max<int64_t>(counts[axis], 1) : ~Word{0};
        thread[to[axis]] = static_cast<uint32_t>(number % count * shape[axis]);
        number /= count;
      }
    });
  }

  void translate(tile::LoadOp op) {
    t.emit([window = WindowMap(t, op, op.getType(), op.getCondition()),
            to = t(op.getResult())](Thread &thread) {
      window.load(thread, &thread[to]);
    });
  }

  void translate(tile::StoreOp op) {
    t.emit([window = WindowMap(t, op, op.getValue().getType()),
            from = t(op.getValue())](Thread &thread) {
      if (thread.warp->products.isBusy())
        throw Fault(
            "stores accumulators before a tile.mma_wait for all of them");
      window.store(thread, &thread[from]);
    });
  }

  void translate(tile::MapOp op) {
    auto shapes = llvm::map_to_vector(op.getInputs(), [](Value input) {
      return tile::tileTypeOf(input).getShape();
    });
    t.emit([body = t.translateScalarCode(*op.getBody()), shapes,
            inputs = t(op.getInputs()), shape = op.getType().getShape(),
            to = t(op.getResult())](Thread &thread) {
      for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
        thread[body.arguments[0]] = i / shape[1];
        thread[body.arguments[1]] = i % shape[1];
        for (auto [input, own] : llvm::enumerate(shapes))
          thread[body.arguments[2 + input]] =
              thread[inputs[input] + i / shape[1] % own[0] * own[1] +
                     i % own[1]];
        thread[to + i] = body.run(thread);
      }
    });
  }

  void translate(tile::UnpackOp op) {
    VectorType source = tile::tileTypeOf(op.getSource());
    int64_t axis = op.getAxisAttr().getInt(), bits = op.getFieldBits();
    std::vector<std::pair<int64_t, int64_t>> places;
    for (int64_t index : llvm::seq(op.getType().getDimSize(axis)))
      places.push_back(op.locate(index));
    t.emit([=, from = t(op.getSource()), to = t(op.getResult()),
            buffer = dyn_cast<tile::BufferType>(op.getSource().getType()),
            shape = op.getType().getShape()](Thread &thread) {
      NumberFormat format = NumberFormat::of(source);
      int64_t count = source.getNumElements();
      std::vector<Word> words(count);
      const std::byte *bytes =
          buffer ? thread.read(thread[from], count * format.bytes, 1) : nullptr;
      for (int64_t i = 0; i < count; ++i)
        words[buffer ? placeInTile(buffer, i) : i] =
            buffer ? format.load(bytes + i * format.bytes) : thread[from + i];
      for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
        std::array<int64_t, 2> at = {i / shape[1], i % shape[1]};
        auto [index, shift] = places[at[axis]];
        at[axis] = index;
        thread[to + i] = words[at[0] * source.getDimSize(1) + at[1]] >> shift &
                         llvm::maxUIntN(bits);
      }
    });
  }

  void translate(tile::MmaOp op) {
    std::optional<RegisterNumber> scale;
    if (op.getScale())
      scale = t(op.getScale());
    t.emit([a = MmaOperand(t, op, 0), b = MmaOperand(t, op, 1), scale,
            from = t(op.getAcc()), to = t(op.getResult()),
            format = NumberFormat::of(op.getType()),
            flush = op.getPromoteAcc()](Thread &thread) {
      std::vector<Word> rows = a.read(thread, format),
                        columns = b.read(thread, format);
      int64_t depth = a.type.getDimSize(1), width = b.type.getDimSize(1);
      for (int64_t i = 0, end = a.type.getDimSize(0) * width; i < end; ++i) {
        Word old = thread[from + i];
        Word sum = dot(format, flush ? 0 : old, &rows[i / width * depth],
                       &columns[i % width * depth], depth);
        if (scale)
          sum = format.encode(std::fma(format.decode(sum),
                                       format.decode(thread[*scale + i]),
                                       format.decode(old)));
        thread[to + i] = flush && !scale ? format.add(old, sum) : sum;
      }
      if (a.isAsync)
        thread.warp->products.commit();
    });
  }

  void translate(tile::MmaWaitOp op) {
    t.emit([pending = op.getPending()](Thread &thread) {
      thread.block->shared.finishReads(thread.warp->products.finish(pending));
    });
    t.move(op.getAcc(), op.getResult());
  }

  void translate(tile::ConvertLayoutOp op) {
    t.move(op.getValue(), op.getResult());
  }

  void translate(tile::AllocOp op) {
    t.define([address = t.allocateShared(op.getType().getBytes())](Thread &) {
      return address;
    });
  }

  void translate(tile::LocalStoreOp op) {
    tile::BufferType type = op.getBuffer().getType();
    t.emit([type, from = t(op.getValue()), to = t(op.getBuffer()),
            count = type.getTile().getNumElements(),
            bytes = NumberFormat::of(type.getTile()).bytes](Thread &thread) {
      writeElements(type, &thread[from], 0, count,
                    thread.write(thread[to], count * bytes, 1));
    });
  }

  void translate(tile::CopyOp op) {
    tile::BufferType type = op.getBuffer().getType();
    auto grid = tile::findFirst<tile::GridOp>(t.code.root);
    if (!grid)
      throw Fault("is in a kernel without a tile.grid");
    t.emit([type, window = WindowMap(t, op, type.getTile(), op.getCondition()),
            to = t(op.getBuffer()), cluster = grid.getClusterShape(),
            axis = op.getMulticast()](Thread &thread) {
      startCopy(thread, window, type, static_cast<int64_t>(thread[to]),
                multicastOf(thread, cluster, axis));
    });
  }

  /// The last thread is the producer.
  void translate(tile::WarpSpecializeOp op) {
    Block &consumers = op.getConsumers().front();
    size_t choose = t.emit();
    t.translateBlock(op.getProducer().front());
    size_t skip = t.emit();
    t.translateBlock(consumers);
    t.patch(skip, [end = t.here()](Thread &thread) { thread.next = end; });
    t.patch(choose, [skip, consumerGroup =
                               t(consumers.getArgument(0))](Thread &thread) {
      thread[consumerGroup] = thread.id / thread.launch->workerThreads;
      if (thread.id + 1 < thread.launch->threads)
        thread.next = skip + 1;
    });
  }

  Translator &t;
};

} // namespace

bool translateBlockOp(Translator &translator, Operation *op) {
  using namespace tile;
  return dispatch<DimOp, Im2colOp, ClipOp, CountOp, GridOp, OriginOp, LoadOp,
                  StoreOp, MapOp, UnpackOp, MmaOp, MmaWaitOp, ConvertLayoutOp,
                  AllocOp, LocalStoreOp, CopyOp, WarpSpecializeOp>(
      op, BlockOps{translator});
}

} // namespace hetero::simulate
