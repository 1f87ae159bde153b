#include "bindings/loops/BoundArray.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace hetero::loops {

Input scalarArgument(CType type, std::int64_t bits) {
  if (type.isFloat())
    return std::bit_cast<double>(bits);
  return bits;
}

BoundArray::BoundArray(const ArrayView &view, TermEvaluator &evaluator)
    : view(view) {
  const Footprint &where = view.where;
  for (int loop : where.loops) {
    sizes.push_back(evaluator.tripCount(loop));
    if (__builtin_mul_overflow(boxElements, sizes.back(), &boxElements))
      throw Declined("an array has too many elements");
  }
  std::int64_t length = evaluator.rowLength(where);
  evaluator.forEachRow(where, [&](const Row &row) {
    auto addressAt = [&](std::int64_t position) {
      return evaluator.evaluateAt(view.address, where, position);
    };
    Segment segment{addressAt(row.first), view.type.bytes(),
                    row.number * length + row.first, row.last - row.first + 1};
    if (segment.count > 1) {
      segment.stride = addressAt(row.first + 1) - segment.address;
      if (addressAt(row.last) - segment.address !=
          segment.stride * (segment.count - 1))
        throw Declined("a subscript wraps around");
    }
    touchedElements += segment.count;
    segments.push_back(segment);
  });
  if (touchedElements == boxElements)
    findStrides();
  if (sizes.empty() && !view.isWritten && touchedElements == 1)
    scalarBits = evaluator.load(view.type, segments[0].address);
}

void BoundArray::findStrides() {
  const Segment &first = segments.front();
  int outerAxes = static_cast<int>(sizes.size()) - view.where.hasLine;
  std::vector<std::int64_t> steps(sizes.size(), first.stride);
  std::int64_t rows = 1;
  for (int axis = outerAxes - 1; axis >= 0; rows *= sizes[axis--])
    steps[axis] = sizes[axis] > 1 ? segments[rows].address - first.address : 0;

  for (std::int64_t row = 0; row < rows; ++row) {
    std::int64_t address = first.address;
    std::int64_t rest = row;
    for (int axis = outerAxes - 1; axis >= 0; rest /= sizes[axis--])
      address += rest % sizes[axis] * steps[axis];
    if (segments[row].address != address ||
        segments[row].stride != first.stride)
      return;
  }
  for (std::int64_t &step : steps) {
    // Kernels are slow on an array that they must walk backwards.
    if (step < 0 || step % view.type.bytes() != 0)
      return;
    step /= view.type.bytes();
  }
  strides = std::move(steps);
}

double BoundArray::density() const {
  return static_cast<double>(touchedElements) /
         static_cast<double>(boxElements);
}

void BoundArray::appendRanges(std::vector<ByteRange> &ranges) const {
  std::int64_t bytes = view.type.bytes();
  auto append = [&](std::int64_t address, std::int64_t stride,
                    std::int64_t count) {
    if (view.isWritten && count > 1 && std::abs(stride) < bytes)
      throw Declined("an output overlaps itself");
    std::int64_t last = address + stride * (count - 1);
    ranges.push_back(
        {std::min(address, last), std::max(address, last) + bytes});
  };
  // Rows that cross the contiguous axis would seem to overlap each other.
  if (strides && strides->size() == 2 && strides->front() == 1) {
    for (std::int64_t column = 0; column < sizes[1]; ++column)
      append(segments[0].address + column * strides->back() * bytes, bytes,
             sizes[0]);
    return;
  }
  for (const Segment &segment : segments)
    append(segment.address, segment.stride, segment.count);
}

void BoundArray::copyElements(bool isGathering) const {
  std::int64_t bytes = view.type.bytes();
  for (const Segment &segment : segments) {
    std::int64_t run = segment.stride == bytes ? segment.count : 1;
    for (std::int64_t done = 0; done < segment.count; done += run) {
      char *dense = copy.get() + (segment.position + done) * bytes;
      auto *own =
          reinterpret_cast<char *>(segment.address + done * segment.stride);
      std::memcpy(isGathering ? dense : own, isGathering ? own : dense,
                  run * bytes);
    }
  }
}

/// Rows that coincide, as with `a[cell / n][k]`, would each get their own copy.
void BoundArray::refuseExpansion() const {
  constexpr std::int64_t kHarmlessBytes = std::int64_t{64} << 20;
  if (touchedElements * view.type.bytes() <= kHarmlessBytes)
    return;
  std::vector<ByteRange> ranges;
  appendRanges(ranges);
  std::ranges::sort(ranges);
  std::int64_t distinctBytes = 0;
  std::int64_t reached = 0;
  for (ByteRange range : ranges) {
    std::int64_t begin = std::max(range.begin, reached);
    reached = std::max(range.end, reached);
    distinctBytes += reached - begin;
  }
  if (touchedElements * view.type.bytes() > 4 * distinctBytes)
    throw Declined("a copy of an array would be far larger than the array");
}

Input BoundArray::argument(Lender &lender, ElementType type,
                           bool keepsOldValues) {
  if (sizes.empty() && !view.isWritten)
    return scalarArgument(view.type, scalarBits);
  if (strides && !(keepsOldValues && view.isWritten && view.needsOldValues))
    return lender.lend(reinterpret_cast<void *>(segments[0].address), type,
                       sizes, *strides);
  refuseExpansion();
  copy.reset(static_cast<char *>(std::calloc(boxElements, view.type.bytes())));
  if (!copy)
    throw Declined("there is no memory for a copy of an array");
  if (view.needsOldValues)
    copyElements(/*isGathering=*/true);
  return lender.lend(copy.get(), type, sizes, {});
}

void BoundArray::writeBack() {
  if (copy && view.isWritten)
    copyElements(/*isGathering=*/false);
  copy.reset();
}

void refuseOverlap(const std::vector<BoundArray> &arrays,
                   std::vector<ByteRange> reads) {
  std::vector<ByteRange> writes;
  for (const BoundArray &array : arrays) {
    std::size_t before = writes.size();
    array.appendRanges(array.view.isWritten ? writes : reads);
    // The nest has taken its scalar variables by value.
    if (!array.view.isVariable && writes.size() == before + 1 &&
        writes.back().end - writes.back().begin == array.view.type.bytes())
      throw Declined("an output is a single number, and may be a variable");
  }
  std::ranges::sort(writes);
  auto meet = [](ByteRange low, ByteRange high) {
    return low.end > high.begin;
  };
  if (std::ranges::adjacent_find(writes, meet) != writes.end())
    throw Declined("outputs overlap");
  for (ByteRange read : reads) {
    auto next =
        std::ranges::upper_bound(writes, read.begin, {}, &ByteRange::end);
    if (next != writes.end() && next->begin < read.end)
      throw Declined("an output overlaps an input");
  }
}

} // namespace hetero::loops
