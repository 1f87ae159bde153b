// Elements, layouts, overlap and classes: the runtime's arithmetic.

#include "runtime/launch/Classify.h"
#include "test/runtime/HandWritten.h"

#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace hetero::test {
namespace {

using namespace runtime;
using enum ElementType;

unsigned encode(ElementType type, double value) {
  unsigned bits = 0;
  storeElement(type, value, &bits);
  return bits;
}
double decode(ElementType type, unsigned bits) {
  return loadElement(type, &bits);
}

TEST(Elements, KnownCodes) {
  EXPECT_EQ(decode(F16, 0x3c00), 1);
  EXPECT_EQ(decode(F16, 0x7bff), 65504);
  EXPECT_EQ(decode(F16, 1), 0x1p-24);
  EXPECT_EQ(decode(BF16, 0xc049), -3.140625);
  EXPECT_EQ(decode(E4M3, 0x7e), 448);
  EXPECT_EQ(decode(E4M3, 1), 0x1p-9);
  EXPECT_EQ(decode(E5M2, 0x7b), 57344);
  EXPECT_EQ(decode(E5M2, 0xfc), -INFINITY);
  EXPECT_TRUE(std::isnan(decode(E4M3, 0xff)));
  EXPECT_EQ(elementTypeNamed(nameOf(E5M2)), E5M2);
}

TEST(Elements, EveryNarrowFloatRoundsToNearestEven) {
  for (ElementType type : {F16, BF16, E4M3, E5M2}) {
    unsigned sign = 1U << (8 * bytesOf(type) - 1);
    for (unsigned code = 0; std::isfinite(decode(type, code + 1)); ++code) {
      double low = decode(type, code);
      double middle = (low + decode(type, code + 1)) / 2;
      ASSERT_EQ(encode(type, low), code);
      ASSERT_EQ(encode(type, -low), code | sign);
      ASSERT_EQ(encode(type, std::nextafter(middle, 0)), code);
      ASSERT_EQ(encode(type, middle), code + code % 2);
      ASSERT_EQ(encode(type, std::nextafter(middle, INFINITY)), code + 1);
    }
    EXPECT_TRUE(std::isnan(decode(type, encode(type, NAN))));
    EXPECT_EQ(encode(type, 1e-300), 0);
  }
}

TEST(Elements, Overflow) {
  EXPECT_EQ(decode(F16, encode(F16, 65519.9)), 65504);
  EXPECT_EQ(decode(F16, encode(F16, 65520)), INFINITY);
  EXPECT_EQ(decode(E4M3, encode(E4M3, -INFINITY)), -448);
  EXPECT_EQ(decode(I8, encode(I8, -200)), -128);
  EXPECT_EQ(decode(U8, encode(U8, 300)), 255);
  EXPECT_EQ(decode(I32, encode(I32, NAN)), 0);
}

Region randomRegion(std::mt19937 &random) {
  auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  Layout layout{std::array{U8, F16, F32}[between(0, 2)],
                extentsOfRank(between(0, 3))};
  layout.strides = layout.sizes;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    layout.sizes[axis] = between(0, 20) == 0 ? 0 : between(1, 5);
    layout.strides[axis] = between(-12, 12);
  }
  return {Address{nullptr, 1000 + between(0, 15) * layout.width()}, layout};
}

std::multiset<std::int64_t> allBytes(const Region &region) {
  const Layout &layout = region.layout();
  std::multiset<std::int64_t> bytes;
  for (std::int64_t element = 0; element < layout.elements(); ++element) {
    std::int64_t offset = 0, rest = element;
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      offset += rest % layout.sizes[axis] * layout.strides[axis];
      rest /= layout.sizes[axis];
    }
    for (std::int64_t byte = 0; byte < layout.width(); ++byte)
      bytes.insert(region.origin().byte + offset * layout.width() + byte);
  }
  return bytes;
}

TEST(Overlap, AgreesWithBruteForce) {
  std::mt19937 random(1);
  int interleaved = 0;
  for (int trial = 0; trial < 10000; ++trial) {
    Region a = randomRegion(random), b = randomRegion(random);
    std::multiset<std::int64_t> bytesA = allBytes(a), bytesB = allBytes(b);
    bool shares = std::ranges::any_of(
        bytesA, [&](std::int64_t byte) { return bytesB.contains(byte); });
    ASSERT_EQ(a.overlaps(b), shares) << "trial " << trial;
    ASSERT_EQ(a.overlapsItself(),
              std::ranges::adjacent_find(bytesA) != bytesA.end())
        << "trial " << trial;
    interleaved += !shares && a.hull(a).overlaps(b.hull(b));
  }
  EXPECT_GT(interleaved, 1000);
}

TEST(Overlap, IsExactForPartsOfAHugeMatrix) {
  constexpr std::int64_t n = 100'000'000, ld = 2 * n + 1;
  auto part = [](std::int64_t row, std::int64_t column,
                 const Extents &strides) {
    return Region(Address{nullptr, row * ld + column},
                  Layout{U8, {n / 4, n}, strides});
  };
  EXPECT_FALSE(part(0, 0, {ld, 1}).overlaps(part(7, n, {ld, 1})));
  EXPECT_TRUE(part(0, 0, {ld, 1}).overlaps(part(7, n - 1, {ld, 1})));
  EXPECT_FALSE(part(0, 0, {ld, 2}).overlaps(part(0, 1, {ld, 2})));
  EXPECT_FALSE(part(0, 0, {2 * ld, 1}).overlaps(part(1, 0, {4 * ld, 1})));
  EXPECT_FALSE(part(0, 0, {4 * ld, 1}).overlaps(part(1, 0, {6 * ld, 1})));
}

TEST(Classes, OfViews) {
  auto classOf = [](const Extents &sizes, const Extents &strides,
                    std::int64_t address = 0) {
    return classifyView({F32, sizes, strides}, address);
  };
  EXPECT_EQ(classOf({5, 8}, {8, 1}), (ViewClass{1, true, true}));
  EXPECT_EQ(classOf({5, 7}, {8, 1}), (ViewClass{1, true, false}));
  EXPECT_EQ(classOf({5, 8}, {9, 1}), (ViewClass{1}));
  EXPECT_EQ(classOf({5, 8}, {8, 1}, 4), (ViewClass{1}));
  EXPECT_EQ(classOf({5, 8}, {-8, 1}), (ViewClass{1}));
  EXPECT_EQ(classOf({5, 8}, {1LL << 38, 1}), (ViewClass{1}));
  EXPECT_EQ(classOf({3, 4, 8}, {0, 1, 4}), (ViewClass{1, true, true}));
  EXPECT_EQ(classOf({5, 8}, {16, 2}), ViewClass{});
  EXPECT_EQ(classOf({}, {}), ViewClass{});
  // The stride of an axis of size 1 is ignored.
  EXPECT_EQ(classOf({1, 8}, {-3, 1}), classOf({2, 8}, {8, 1}));
  EXPECT_EQ(classOf({1, 8}, {1, 4}), classOf({2, 8}, {1, 4}));
  EXPECT_EQ(classOf({1, 1}, {1, 1}).unitAxis, 1);
}

TEST(Compaction, EveryIndexFindsItsElementInTheCopy) {
  std::minstd_rand random(1);
  std::vector<std::int32_t> memory(4096);
  std::iota(memory.begin(), memory.end(), 0);
  auto *middle = reinterpret_cast<std::byte *>(&memory[2048]);
  for (int trial = 0; trial < 5000; ++trial) {
    Extents sizes = extentsOfRank(1 + random() % 4), strides = sizes;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      sizes[axis] = 1 + random() % 7;
      int most = random() % 2 == 0 ? 3 : 60;
      strides[axis] = static_cast<int>(random() % (2 * most + 1)) - most;
    }
    Layout view = Layout::checked(I32, sizes, strides);
    Compaction compact(view);
    ASSERT_EQ(compact.origin + compact.layout.highByte(),
              compact.target.highByte());
    ASSERT_LE(compact.target.elements(), view.elements());
    ASSERT_GE(compact.sourceOffset + compact.source.lowByte(), view.lowByte());
    ASSERT_LE(compact.sourceOffset + compact.source.highByte(),
              view.highByte());

    std::vector<std::byte> copy(compact.target.highByte());
    copyElements(copy.data(), compact.target, middle + compact.sourceOffset,
                 compact.source);
    Layout dense = Layout::checked(I32, sizes);
    std::vector<std::byte> wanted(dense.highByte()), found(dense.highByte());
    copyElements(wanted.data(), dense, middle, view);
    copyElements(found.data(), dense, copy.data() + compact.origin,
                 compact.layout);
    ASSERT_EQ(found, wanted) << trial;
  }
}

TEST(Compaction, OverlappingElementsAreStoredOnce) {
  auto stored = [](const Extents &sizes, const Extents &strides) {
    return Compaction(Layout::checked(F32, sizes, strides)).target.elements();
  };
  EXPECT_EQ(stored({901, 100}, {1, 1}), 1000);   // Sliding windows.
  EXPECT_EQ(stored({901, 100}, {-1, 1}), 1000);  // A Toeplitz matrix.
  EXPECT_EQ(stored({901, 100}, {50, 50}), 1000); // Windows down a column.
  EXPECT_EQ(stored({101, 51}, {3, 2}), 401);     // Strided and dilated ones.
  EXPECT_EQ(stored({7, 901, 100}, {0, 1, 1}), 1000);
  // The 3 x 3 patches of five 32 x 32 crops of wider images.
  EXPECT_EQ(stored({5, 30, 30, 3, 3}, {90000, 300, 1, 300, 1}), 5 * 32 * 32);
}

TEST(Classes, ASweepOverMMeetsAtMostThree) {
  Device host = Device::named("host");
  Signature signature = productSignature();
  signature.inputs[0].type = signature.inputs[1].type = I8;
  signature.outputs[0].type = I32;
  for (int transposed = 0; transposed < 4; ++transposed) {
    auto matrix = [](ElementType type, int m, bool isColumnMajor) {
      return isColumnMajor ? Tensor(type, {64, m}).transposed()
                           : Tensor(type, {m, 64});
    };
    Kernel kernel = kernelOf(host, signature, {});
    Tensor weights(I8, {64, 64});
    for (int m = 1; m <= 4096; ++m)
      kernel.prepare({matrix(I8, m, transposed & 1), weights},
                     {matrix(I32, m, transposed & 2)});
    EXPECT_LE(compiledVariants(kernel), 3) << transposed;
  }
}

TEST(Tensors, BadViewsAreRefused) {
  Floats data(12);
  Buffer buffer(Device::named("host"), 48);
  constexpr std::int64_t big = std::int64_t{1} << 30;
  const std::pair<std::function<void()>, std::string> cases[] = {
      {[&] { Tensor(data, {-1, 2}); }, "has the size -1"},
      {[&] { Tensor(F32, {kMaxSize + 1}); }, "sizes go from 0 to 2147479552"},
      {[&] { Tensor(F32, {big, big, big}); }, "too many bytes"},
      {[&] { Tensor(data.data(), {3}, {INT64_MIN}); }, "too many bytes"},
      {[&] { Tensor(F32, std::vector<std::int64_t>(9, 1)); }, "rank 9"},
      {[&] { Tensor(data, {3, 4}, {1}); }, "needs 2 strides, not 1"},
      {[&] { Tensor(data, {3, 4}, {5, 1}); }, "its container has 12"},
      {[&] { Tensor(data, {3}, {-1}); }, "covers elements -2 to 1"},
      {[&] { Tensor(buffer, F32, {3, 4}, {}, 1); }, "leaves its buffer of 48"},
      {[&] { Tensor(buffer, F32, {3}, {-1}, 1); }, "leaves its buffer"},
      {[&] { Tensor(buffer, F32, {3}, {}, INT64_MAX); }, "leaves its buffer"},
      {[&] { Tensor(buffer.slice(2, 8), F32, {1}); }, "not a multiple"},
      {[&] { Tensor(static_cast<float *>(nullptr), {1}); }, "null pointer"},
      {[&] { (void)Tensor(data, {12}).slice(0, 3, 13); }, "from 3 to 13"},
      {[&] { (void)Tensor(data, {12}).slice(1, 0, 0); }, "has no axis 1"},
      {[&] { (void)Tensor(data, {12}).read<int>(); }, "does not hold i32"},
      {[&] { Tensor(data, {12}).write(Floats(3)); }, "48 bytes, not 12"},
      {[&] { (void)buffer.slice(40, SIZE_MAX); }, "leaves its buffer"},
  };
  for (const auto &[body, message] : cases)
    EXPECT_THAT(body, isRefusedWith(message));
}

} // namespace
} // namespace hetero::test
