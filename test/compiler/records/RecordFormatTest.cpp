// The record in records/ is as release 0.1.0 wrote it. It must never be edited:
// what every later release has to read is exactly that.

#include "compiler/records/RecordFormat.h"
#include "compiler/records/Records.h"
#include "test/compiler/cache/Scratch.h"
#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

using tuning::parseRecord;
using tuning::RecordFields;

class RecordFormat : public ScratchTest {
protected:
  std::string name = "47cce84c184622e72580db6e9bdaeaa2.json";
  std::string golden = readFile(HETERO_RECORDS_DIR "/" + name);
};

TEST_F(RecordFormat, ReadsVersion1) {
  RecordFields fields{
      .hetero = "0.1.0",
      .device = "AMD EPYC host x2",
      .driver = "built in",
      .program = "42eb3c5970da7b87148484423f785c96",
      .arguments = "unit 1 aligned whole, unit 1 aligned whole, unit 1 aligned "
                   "whole, workspace",
      .defaultSchedule = "tile = [12, 48, 56], instruction = simd, workers = "
                         "[2, 3], vector = 8, promote = true",
      .schedule = "tile = [42, 32, 56], instruction = simd, workers = [7, 2], "
                  "vector = 8, swap = true, promote = true",
      .nanoseconds = 3699,
      .defaultNanoseconds = 24244};
  EXPECT_EQ(parseRecord(golden), fields);
  EXPECT_EQ(parseRecord(tuning::printRecord(fields)), fields);
}

TEST_F(RecordFormat, FindsAndObeysVersion1) {
  Device device = Device::named("host");
  Program program = Program::describe({.m = 24, .n = 40, .k = 56});
  tuning::Record record(program, device, defaultGuard(program));
  EXPECT_EQ(fs::path(record.path()).filename(), name);

  // It is moved to this machine, and otherwise left as it is.
  record.write("group = 2", 1, 1);
  RecordFields here = parseRecord(readFile(record.path()));
  RecordFields moved = parseRecord(golden);
  moved.device = here.device;
  moved.driver = here.driver;
  moved.defaultSchedule = here.defaultSchedule;
  std::ofstream(record.path()) << tuning::printRecord(moved);
  EXPECT_EQ(record.read(), moved.schedule);
}

TEST_F(RecordFormat, NamesAProgramWithWeightsAsVersion1Did) {
  Program program = Program::parse(R"(
      func.func @f(%x: tensor<4x3xi32>) -> tensor<4x6xi32> {
        %w = arith.constant dense<[[1, 2, 3, 4, 5, 6], [7, 8, 9, 1, 2, 3],
                                   [4, 5, 6, 7, 8, 9]]> : tensor<3x6xi32>
        %y = hetero.gemm %x, %w
            : tensor<4x3xi32>, tensor<3x6xi32> -> tensor<4x6xi32>
        return %y : tensor<4x6xi32>
      })");
  tuning::Record record(program, Device::named("host"), defaultGuard(program));
  EXPECT_EQ(fs::path(record.path()).filename(),
            "11bf24571483656580b77232b784d1c6.json");
}

std::string recordNameOf(const std::string &source) {
  Program program = Program::parse(source);
  tuning::Record record(program, Device::named("host"), defaultGuard(program));
  return fs::path(record.path()).filename();
}

TEST_F(RecordFormat, NamesUnsignedResultsAsVersion1Did) {
  EXPECT_EQ(recordNameOf(R"(
      !F = tensor<32x32xf32>
      !U = tensor<32x32xi8>
      func.func @f(%a: !F) -> (!U, !U) {
        %c = hetero.gemm %a, %a : !F, !F -> !F
        %q = arith.fptoui %c : !F to !U
        %e = tensor.empty() : !U
        %t = linalg.transpose ins(%q : !U) outs(%e : !U) permutation = [1, 0]
        return %q, %t : !U, !U
      })"),
            "1bee72cdecd8174b1ccc3feddbf16e5f.json");
}

TEST_F(RecordFormat, NamesAChainOfSinesAsVersion1Did) {
  std::string source = R"(!t = tensor<64x64xf32>
      func.func @f(%a: !t) -> !t {
        %v0 = hetero.gemm %a, %a : !t, !t -> !t)";
  for (int i = 0; i < 12; ++i)
    source += "\n%v" + std::to_string(i + 1) + " = math.sin %v" +
              std::to_string(i) + " : !t";
  EXPECT_EQ(recordNameOf(source + "\nreturn %v12 : !t }"),
            "3a3147507b20ad72823c7b928802176d.json");
}

TEST_F(RecordFormat, NoticesEveryTruncationAndFlippedBit) {
  for (std::size_t at = 0; at + 1 < golden.size(); ++at) {
    EXPECT_THROW(parseRecord(golden.substr(0, at)), Error) << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = golden;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << bit));
      // A zero in place of the space before a number leaves it as it is.
      if (golden.substr(at - (at != 0), 2) == ": " && flipped[at] == '0')
        continue;
      EXPECT_THROW(parseRecord(flipped), Error) << flipped;
    }
  }
}

TEST_F(RecordFormat, SaysWhyTextIsNoRecord) {
  for (const auto &[text, why] :
       {std::pair<std::string, std::string>("", "it is not JSON"),
        {"[]", "it is not a JSON object"},
        {R"({"version": 2})", "version 2, not 1"},
        {R"({"version": 1})", "it has no 'hetero'"},
        {std::string(100000, '['), "nests too deeply"}})
    EXPECT_THAT([&] { parseRecord(text); },
                refuses(Code::InvalidArgument, why));
}

} // namespace
} // namespace hetero::test
