// Queues, events, explicit memory and tracked tensors, on each device.

#include "test/runtime/Support.h"

#include <thread>

namespace hetero::test {
namespace {

using enum ElementType;

constexpr int kN = 12;

class Model : public OnEachDevice {
protected:
  /// The copies that a device with memory of its own makes, and the host skips.
  [[nodiscard]] int unlessHost(int copies) const {
    return isHost() ? 0 : copies;
  }
  /// x to this power.
  [[nodiscard]] Floats power(int exponent) const {
    return exponent == 1 ? x : multiply(power(exponent - 1), x, kN);
  }

  Kernel product = productOn(device);
  Floats x = numbers(kN * kN);
};

INSTANTIATE_TEST_SUITE_P(Each, Model, testing::ValuesIn(testDevices()),
                         testNameOf);

TEST_P(Model, WritesFillsCopiesAndReadsBuffers) {
  for (Buffer::Kind kind : {Buffer::Kind::Device, Buffer::Kind::Pinned}) {
    Buffer from(device, 56, kind), to(device, 64, kind);
    std::vector<std::int64_t> words{1, 2}, result(8);
    queue.fill(to, std::uint8_t{1});
    queue.fill(from, std::int64_t{0x100000002});
    queue.write(from.slice(8, 16), words.data(), 16);
    queue.fill(from.slice(24, 8), std::int16_t{3});
    queue.fill(from.slice(32, 8), std::int32_t{4});
    queue.copy(to.slice(8, 56), from);
    queue.read(to, result.data(), 64).wait();
    EXPECT_THAT(result, testing::ElementsAre(0x0101010101010101, 0x100000002, 1,
                                             2, 0x0003000300030003, 0x400000004,
                                             0x100000002, 0x100000002));
  }
}

TEST_P(Model, BadUsesOfBuffersAreRefused) {
  Buffer buffer(device, 16);
  EXPECT_THAT([&] { queue.write(buffer, x.data(), 17); },
              isRefusedWith("17 bytes to or from a buffer of 16"));
  EXPECT_THAT([&] { queue.copy(buffer.slice(4, 8), buffer.slice(0, 8)); },
              isRefusedWith("overlap"));
  EXPECT_THAT([&] { queue.fill(buffer.slice(2, 8), 1.0F); },
              isRefusedWith("aligned values of 4 bytes"));
  EXPECT_THAT([&] { Buffer(device, SIZE_MAX); },
              failsWith(Error::Code::OutOfMemory, "largest buffer"));
  EXPECT_NO_THROW(queue.fill(Buffer(device, 0), 1.0F).wait());
  EXPECT_NO_THROW(queue.fill(Buffer::wrap(device, nullptr, 0), 1.0F).wait());
}

TEST_P(Model, AMappingSeesEarlierWorkAndIsSeenByLater) {
  for (Buffer::Kind kind : {Buffer::Kind::Device, Buffer::Kind::Pinned}) {
    Buffer buffer(device, 16, kind);
    queue.fill(buffer, 5.0F);
    {
      Mapping mapping = buffer.slice(4, 8).map();
      EXPECT_THAT(mapping.as<float>(), testing::ElementsAre(5, 5));
      mapping.as<float>()[1] = 7;
      EXPECT_THAT([&] { queue.fill(buffer, 0.0F); }, isRefusedWith("mapped"));
    }
    EXPECT_EQ(Tensor(buffer, F32, {4}).read<float>(), (Floats{5, 5, 7, 5}));
  }
}

TEST_P(Model, WrapsTheCallersMemoryAndStream) {
  Buffer original(device, x.size() * 4);
  queue.write(original, x.data(), original.bytes()).wait();
  Buffer wrapped =
      Buffer::wrap(device, runtime::nativeMemory(original), original.bytes());
  Queue theirs = Queue::wrap(device, runtime::nativeStream(queue));
  Tensor a(wrapped, F32, {kN, kN}), c(F32, {kN, kN});
  CopyCounter copies;
  theirs.launch(product, {a, a}, {c});
  EXPECT_EQ(copies.bytes(), 0);
  EXPECT_EQ(c.read<float>(), power(2));
  EXPECT_THAT(
      [&] {
        theirs.launch(product, {a, a}, {Tensor(original, F32, {kN, kN})});
      },
      isRefusedWith("overlaps"));
}

TEST_P(Model, EventsAreQueriedAndTimed) {
  Tensor a = owned(x, kN), c(F32, {kN, kN});
  Event plain = queue.launch(product, {a, a}, {c});
  while (!plain.isDone())
    std::this_thread::yield();
  EXPECT_THAT([&] { (void)plain.seconds(); }, isRefusedWith("timed"));
  EXPECT_GT(queue.launch(product, {a, a}, {c}, {.timed = true}).seconds(), 0);
  EXPECT_GT(
      runtime::record(queue, [&] { queue.launch(product, {a, a}, {c}); })(), 0);
  EXPECT_TRUE(Event().isDone());
}

TEST_P(Model, BorrowedMemoryIsCopiedOnceUntilTheHostWaits) {
  Floats square(x.size()), cube(x.size());
  Tensor a(x, {kN, kN}), b(square, {kN, kN}), c(cube, {kN, kN});
  CopyCounter copies;
  queue.launch(product, {a, a}, {b});
  queue.launch(product, {b, a}, {c}).wait();
  EXPECT_EQ(square, power(2));
  EXPECT_EQ(cube, power(3));
  EXPECT_EQ(copies.toDevice(), worksInPlace() ? 0 : 1);
  EXPECT_EQ(copies.toHost(), worksInPlace() ? 0 : 2);

  x[5] = 9;
  queue.launch(product, {a, a}, {b}).wait();
  EXPECT_EQ(square, power(2));
}

TEST_P(Model, OwnedTensorsStayOnTheDevice) {
  Tensor a = owned(x, kN), b(F32, {kN, kN}), c(F32, {kN, kN});
  CopyCounter copies;
  for (int round = 0; round < 3; ++round) {
    queue.launch(product, {a, a}, {b});
    queue.launch(product, {b, a}, {c}).wait();
  }
  EXPECT_EQ(copies.toDevice(), unlessHost(1));
  EXPECT_EQ(copies.toHost(), 0);
  EXPECT_EQ(c.read<float>(), power(3));
  EXPECT_EQ(c.read<float>(), power(3));
  EXPECT_EQ(a.read<float>(), x);
  EXPECT_EQ(copies.toHost(), unlessHost(1));
}

TEST_P(Model, WritingPartOfAnOwnedTensorKeepsTheRest) {
  Tensor a = owned(x, kN), c = owned(x, kN);
  queue.launch(product, {a.slice(0, 0, 9), a}, {c.slice(0, 0, 9)});
  c.slice(0, 0, 1).write(Floats(kN, 8));
  Floats expected = power(2);
  std::fill_n(expected.begin(), kN, 8);
  std::copy(x.begin() + 9 * kN, x.end(), expected.begin() + 9 * kN);
  EXPECT_EQ(c.read<float>(), expected);
}

TEST_P(Model, DisjointBlocksOfOneMatrixRunAndOnlyTheViewChanges) {
  constexpr int ld = 3 * kN;
  Floats matrix(kN * ld, 7), expected;
  // Three interleaved sets of columns, each a tensor made from its own pointer.
  auto columns = [](Floats &memory, int first) {
    return Tensor(&memory[first], {kN, kN}, {ld, 3});
  };
  columns(matrix, 0).write(x);
  expected = matrix;
  columns(expected, 2).write(power(2));
  CopyCounter copies;
  Tensor a = columns(matrix, 0);
  queue.launch(product, {a, a}, {columns(matrix, 2)});
  EXPECT_EQ(matrix, expected);
  EXPECT_EQ(copies.bytes(), unlessHost(2 * kN * kN * 4));
}

TEST_P(Model, InputsMayRunBackwardsOrRepeat) {
  Tensor reversed(&x.back(), {kN, kN}, {-kN, -1});
  Tensor repeated(x, {kN, kN}, {0, 1});
  Tensor c(F32, {kN, kN});
  queue.launch(product, {reversed, repeated}, {c});
  Floats rows;
  for (int row = 0; row < kN; ++row)
    rows.insert(rows.end(), x.begin(), x.begin() + kN);
  EXPECT_EQ(c.read<float>(), multiply({x.rbegin(), x.rend()}, rows, kN));
}

TEST_P(Model, TheHostReachesAStridedViewOfABuffer) {
  // One stride is copied as a span, and the other run by run.
  for (int stride : {3, 100'000}) {
    Buffer buffer(device, std::size_t{3} * stride * 4);
    queue.fill(buffer, 7.0F);
    Tensor(buffer, F32, {3, 2}, {-stride, 1}, 2 * stride)
        .write(Floats{1, 2, 3, 4, 5, 6});
    EXPECT_EQ(Tensor(buffer, F32, {3, 3}, {stride, 1}).read<float>(),
              (Floats{5, 6, 7, 3, 4, 7, 1, 2, 7}));
  }
}

TEST_P(Model, EmptyTensorsWork) {
  Tensor a(x, {kN, kN}), c = owned(x, kN);
  queue.launch(product, {a.slice(0, 3, 3), a}, {c.slice(0, 0, 0)});
  EXPECT_EQ(c.read<float>(), x);
  queue.launch(product, {a.slice(1, 0, 0), Tensor(F32, {0, kN})}, {c});
  EXPECT_EQ(c.read<float>(), Floats(x.size()));
}

TEST_P(Model, DependentLaunchesAreOrderedAcrossQueuesAndDevices) {
  for (const Device &otherDevice : testDevices()) {
    Queue other(otherDevice);
    Kernel otherProduct = productOn(otherDevice);
    Floats first(x.size()), second(x.size());
    Tensor a = owned(x, kN);
    for (bool isBorrowed : {false, true}) {
      auto tensorFor = [&](Floats &memory) {
        return isBorrowed ? Tensor(memory, {kN, kN}) : Tensor(F32, {kN, kN});
      };
      Tensor b = tensorFor(first), c = tensorFor(second);
      Tensor alsoB = isBorrowed ? tensorFor(first) : b;
      queue.launch(product, {a, a}, {b});
      other.launch(otherProduct, {alsoB, a}, {c});
      other.launch(otherProduct, {c, a}, {alsoB});
      queue.launch(product, {b, a}, {c});
      EXPECT_EQ(c.read<float>(), power(5)) << otherDevice.name();
    }
  }
}

TEST_P(Model, BuffersAreCopiedBetweenDevicesAndUsedOnlyOnTheirOwn) {
  for (const Device &other : testDevices()) {
    Buffer here(device, 16), there(other, 16);
    queue.fill(here, 3.0F);
    queue.copy(there, here);
    Tensor a(there, F32, {2, 2}), c(F32, {2, 2});
    EXPECT_EQ(a.read<float>(), Floats(4, 3));
    if (other == device)
      continue;
    EXPECT_THAT([&] { queue.launch(product, {a, a}, {c}); },
                isRefusedWith("a buffer on " + other.name()));
    EXPECT_THAT([&] { queue.launch(productOn(other), {a, a}, {c}); },
                isRefusedWith("was compiled for " + other.name()));
  }
}

TEST_P(Model, ManyViewsInFlightStayOrdered) {
  // More views than a log has entries, or a borrowed tensor staging buffers.
  constexpr int rows = 100;
  Floats tall = numbers(rows * kN);
  Tensor a(tall, {rows, kN}), b = owned(x, kN);
  Tensor byRows(F32, {rows, kN}), atOnce(F32, {rows, kN});
  for (int row = 0; row < rows; ++row)
    queue.launch(product, {a.slice(0, row, row + 1), b},
                 {byRows.slice(0, row, row + 1)});
  queue.launch(product, {a, b}, {atOnce});
  EXPECT_EQ(byRows.read<float>(), atOnce.read<float>());
}

TEST_P(Model, AnythingMayBeDestroyedWhileWorkIsInFlight) {
  for (int victim = 0; victim < 4; ++victim) {
    std::optional<Queue> ownQueue(device);
    std::optional<Kernel> kernel = productOn(device);
    std::optional<Tensor> a = owned(x, kN);
    std::optional<Tensor> b(
        Tensor(Buffer(device, x.size() * 4), F32, {kN, kN}));
    Tensor c(F32, {kN, kN});
    ownQueue->launch(*kernel, {*a, *a}, {*b});
    Event done = ownQueue->launch(*kernel, {*b, *a}, {c});
    if (victim == 0)
      ownQueue.reset();
    else if (victim == 1)
      kernel.reset();
    else
      (victim == 2 ? a : b).reset();
    done.wait();
    EXPECT_EQ(c.read<float>(), power(3));
  }
}

TEST_P(Model, ThreadsShareKernelsQueuesAndTensors) {
  Tensor a = owned(x, kN), borrowed(x, {kN, kN});
  Floats expected = power(3);
  std::vector<std::jthread> threads(8);
  for (std::size_t index = 0; index < threads.size(); ++index)
    threads[index] = std::jthread([&, index] {
      Queue own(device);
      Tensor b(F32, {kN, kN}), c(F32, {kN, kN});
      for (int round = 0; round < 10; ++round) {
        own.launch(product, {a, borrowed}, {b});
        (index % 2 == 0 ? own : queue).launch(product, {b, a}, {c});
        EXPECT_EQ(c.read<float>(), expected);
      }
    });
}

} // namespace
} // namespace hetero::test
