// Holds every op on the compiler's list to its stated accuracy: on each device,
// in the simulator, in the reference and in docs/numerics.md.

#include "check/Reference.h"
#include "check/simulate/Simulate.h"
#include "runtime/Internal.h"
#include "test/device/math/MathTest.h"
#include "test/device/math/OpCases.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <map>
#include <regex>
#include <thread>

namespace hetero::test {
namespace {

// No vector's length divides these, so a CPU's scalar code runs too.
constexpr std::size_t kFewSamples = 1001;
constexpr std::size_t kManySamples = 20001;

/// The functions in f32 and f64 get `many` samples, and the other cases few.
std::vector<Batch> batchesOf(std::size_t many, bool hasF64 = true) {
  std::vector<OpCase> functions, others;
  for (const OpCase &use : allOpCases()) {
    if (!hasF64 && (use.result == kDouble ||
                    std::ranges::count(use.operands, kDouble) != 0))
      continue;
    bool isFunction = use.op->ulps > 0.5 && use.result.width >= 32;
    (isFunction ? functions : others).push_back(use);
  }
  std::vector<Batch> batches = Batch::split(functions, many);
  std::ranges::move(Batch::split(others, kFewSamples),
                    std::back_inserter(batches));
  return batches;
}

/// Compiling takes most of the time, so this uses every core.
void forEach(const std::vector<Batch> &batches,
             const std::function<void(const Batch &)> &check) {
  std::atomic<std::size_t> next = 0;
  auto work = [&] {
    for (std::size_t index = next++; index < batches.size(); index = next++)
      try {
        check(batches[index]);
      } catch (const std::exception &error) {
        ADD_FAILURE() << "the batch from " << batches[index].cases[0].text
                      << " threw: " << error.what();
      }
  };
  std::vector<std::jthread> threads(std::thread::hardware_concurrency());
  for (std::jthread &thread : threads)
    thread = std::jthread(work);
}

/// The worst errors go into the report that `--gtest_output` asks for.
void expectAccurate(const Batch &batch, const Bits *results,
                    Standard standard) {
  for (std::size_t row = 0; row < batch.cases.size(); ++row) {
    const OpCase &use = batch.cases[row];
    Verdict verdict = judge(use, batch.samples[row],
                            results + (row * batch.columns), standard);
    if (!verdict.fault.empty())
      ADD_FAILURE() << verdict.fault;
    if (batch.columns == kManySamples)
      testing::Test::RecordProperty(use.text,
                                    std::to_string(verdict.worstUlps));
  }
}

using ScalarOps = MathTest;

TEST_P(ScalarOps, HaveTheirStatedAccuracy) {
  const DeviceInfo &info = device.info();
  // On a GPU, one element for each thread keeps the kernels short.
  JitOptions options;
  if (info.kind == DeviceInfo::Kind::Gpu)
    options.schedule = reference::naiveSchedule(device);
  Standard standard = {info.target.starts_with("sm_"), isIeee()};
  forEach(batchesOf(kManySamples, info.hasF64), [&](const Batch &batch) {
    std::array operands = {batch.operand(0), batch.operand(1),
                           batch.operand(2)};
    std::vector<Bits> results(operands[0].size());
    auto tensor = [&](std::vector<Bits> &bits) {
      return Tensor(bits.data(), ElementType::I64,
                    {batch.cases.size(), batch.columns});
    };
    Queue(device)
        .launch(jit(device, batch.source(), options),
                {tensor(operands[0]), tensor(operands[1]), tensor(operands[2])},
                {tensor(results)})
        .wait();
    expectAccurate(batch, results.data(), standard);
  });
}

HETERO_MATH_SUITE(ScalarOps);

std::vector<simulate::ArrayArgument> argumentsOf(const Batch &batch) {
  reference::Sizes sizes = {std::ssize(batch.cases),
                            static_cast<std::int64_t>(batch.columns)};
  std::vector<simulate::ArrayArgument> arguments;
  for (std::size_t index = 0; index < 3; ++index) {
    reference::Array array(ElementType::I64, sizes);
    std::memcpy(array.data(), batch.operand(index).data(), array.bytes());
    arguments.push_back({array, {sizes, reference::rowMajorStrides(sizes)}});
  }
  return arguments;
}

runtime::Guard guardOf(const compiler::Program &program, const Batch &batch) {
  Extents sizes = {batch.cases.size(), batch.columns};
  return runtime::denseGuard(program.signature(), {sizes, sizes, sizes});
}

TEST(WithoutDevice, TheSimulatorHasTheStatedAccuracy) {
  forEach(batchesOf(kFewSamples), [](const Batch &batch) {
    auto program = compiler::Program::parse(batch.source());
    // Every stage shares the code for scalar ops, so the first will do.
    simulate::runEachPass(program, {.name = "sm_90a"}, guardOf(program, batch),
                          {.pipeline = "hetero-select-schedule"},
                          argumentsOf(batch),
                          [&](const simulate::PassOutcome &outcome) {
                            ASSERT_EQ(outcome.fault, "");
                            if (outcome.pass.empty())
                              expectAccurate(batch,
                                             reinterpret_cast<const Bits *>(
                                                 outcome.results.at(0).data()),
                                             {});
                          });
  });
}

reference::Bounds boundsOf(const Batch &batch, bool asReals) {
  std::vector<reference::Array> inputs;
  std::vector<reference::ArrayLayout> layouts;
  for (const simulate::ArrayArgument &argument : argumentsOf(batch)) {
    inputs.push_back(argument.array);
    layouts.push_back(argument.layout);
  }
  auto program = compiler::Program::parse(batch.source(asReals));
  return reference::Reference(program, layouts).evaluate(inputs).at(0);
}

/// Two NaNs demand a NaN, and the two infinities allow anything.
bool holds(double low, double high, Exact value) {
  if (std::isnan(value))
    return std::isnan(low) || (low == -INFINITY && high == INFINITY);
  return low <= value && value <= high;
}

template <typename T>
T elementOf(const reference::Array &array, std::size_t index) {
  return reinterpret_cast<const T *>(array.data())[index];
}

TEST(WithoutDevice, TheReferenceAllowsTheRightResult) {
  forEach(batchesOf(kFewSamples), [](const Batch &batch) {
    reference::Bounds reals = boundsOf(batch, /*asReals=*/true);
    reference::Bounds integers = boundsOf(batch, /*asReals=*/false);
    for (std::size_t row = 0; row < batch.cases.size(); ++row) {
      const OpCase &use = batch.cases[row];
      std::vector<Expected> expected = expectationsFor(use, batch.samples[row]);
      for (std::size_t i = 0; i < batch.columns; ++i) {
        std::size_t at = (row * batch.columns) + i;
        auto whole = static_cast<std::int64_t>(expected[i].bits);
        if (use.result.isFloat()
                ? holds(elementOf<double>(reals.low, at),
                        elementOf<double>(reals.high, at),
                        use.result.round(expected[i].real))
                : elementOf<std::int64_t>(integers.low, at) <= whole &&
                      whole <= elementOf<std::int64_t>(integers.high, at))
          continue;
        ADD_FAILURE() << use.text << " of "
                      << describe(use, batch.samples[row][i]);
        break;
      }
    }
  });
}

/// The oldest chip has the fewest instructions, and sm_89 the first for fp8.
TEST(WithoutDevice, EveryOpCompilesForNvidia) {
  forEach(batchesOf(1), [](const Batch &batch) {
    auto program = compiler::Program::parse(batch.source());
    for (const char *target : {"sm_75", "sm_89"})
      EXPECT_THAT(program
                      .compile({.name = target}, guardOf(program, batch),
                               {.schedule = "#hetero.schedule<>"})
                      .images.at(0)
                      .bytes,
                  testing::HasSubstr(".entry"));
  });
}

std::string errorOf(const ir::ScalarOp &op) {
  std::ostringstream text;
  if (op.ulps == 0)
    return "exact";
  text << op.ulps;
  if (op.nvidiaUlps != 0)
    text << "; " << op.nvidiaUlps << " in f32 on NVIDIA";
  return text.str();
}

/// A row of the table is `| kind | ops | error |`.
TEST(WithoutDevice, TheManualListsEveryOpWithItsAccuracy) {
  const char *sources = std::getenv("HETERO_SOURCE_DIR");
  if (!sources)
    GTEST_SKIP() << "HETERO_SOURCE_DIR does not name the sources";
  std::map<std::string, std::string> listed, documented;
  for (const ir::ScalarOp &op : ir::kScalarOps)
    listed[std::string(op.name)] = errorOf(op);

  std::ifstream page(std::string(sources) + "/docs/numerics.md");
  const std::regex row(R"(\|[^|]*\| (`(?:arith|math)\.[^|]*) \| ([^|]*) \|)");
  const std::regex name(R"(`([a-z_0-9.]+)`)");
  for (std::string line; std::getline(page, line);)
    if (std::smatch cells; std::regex_match(line, cells, row))
      for (std::sregex_iterator op(cells[1].first, cells[1].second, name), end;
           op != end; ++op)
        documented[(*op)[1]] = cells[2];
  EXPECT_THAT(documented, testing::ContainerEq(listed));
}

} // namespace
} // namespace hetero::test
