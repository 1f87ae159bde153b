#include "bindings/loops/NestSite.h"

#include "bindings/loops/DeviceData.h"
#include "hetero/Cache.h"
#include "hetero/Error.h"
#include "hetero/Jit.h"
#include "hetero/Queue.h"

#include <algorithm>

namespace hetero::loops {
namespace {

// Round figures for common hardware. Near a break-even point, either choice is
// about as good.
constexpr double kLeastIterations = 4096;
constexpr double kLoadSeconds = 0.03;
constexpr double kCompileSeconds = 0.15;
constexpr double kDriverStartSeconds = 0.5;
/// A kernel computes the whole box, of which a band uses too little.
constexpr double kLeastDensity = 0.125;
/// A site that remembers its arrays holds some 32 bytes for each of their rows.
constexpr double kMostKeptRows = 65536;

/// Loops slow down once their arrays outgrow the caches.
double secondsInLoop(double iterations) {
  return iterations * (iterations > 0x1p24 ? 2e-9 : 0.5e-9);
}

bool isDeviceNamed() {
  const char *name = std::getenv("HETERO_DEVICE");
  return name && *name != '\0';
}

/// Whether the error lies with the device or the nest, and not with this call.
bool willRecur(const Error &error) {
  return error.code() != Error::Code::InvalidArgument &&
         error.code() != Error::Code::OutOfMemory;
}

std::vector<BoundArray> bindArrays(const Plan &plan, TermEvaluator &evaluator) {
  for (const Requirement &requirement : plan.requirements)
    evaluator.forEachRow(requirement.where, [&](const Row &row) {
      for (std::int64_t end : {row.first, row.last})
        if (!evaluator.evaluateAt(requirement.condition, requirement.where,
                                  end))
          throw Declined(requirement.failure);
    });
  std::vector<BoundArray> arrays;
  for (const ArrayView &view : plan.views) {
    double density = arrays.emplace_back(view, evaluator).density();
    if (density > 0 && density < kLeastDensity)
      throw Declined("it touches too little of an array");
  }
  return arrays;
}

} // namespace

NestSite::Estimate NestSite::estimate(const TermEvaluator &evaluator) const {
  Estimate work;
  for (const std::vector<int> &loops : plan.workLoops) {
    double iterations = 1;
    for (int loop : loops)
      iterations *= static_cast<double>(evaluator.tripCount(loop));
    work.iterations = std::max(work.iterations, iterations);
  }
  if (work.iterations < kLeastIterations)
    return work;
  for (const Requirement &requirement : plan.requirements)
    work.rows += evaluator.rowCount(requirement.where);
  for (const ArrayView &view : plan.views) {
    double rows = evaluator.rowCount(view.where);
    work.rows += rows;
    work.bytes += rows * view.type.bytes() *
                  static_cast<double>(evaluator.rowLength(view.where));
  }
  return work;
}

const Kernel &NestSite::kernelAt(Place &place) {
  return makeOnce(place.kernel, [&] {
    Device device = &place == &host ? Device::named("host") : Device::best();
    return std::make_unique<const Kernel>(
        jit(device, plan.program, {.sourceName = plan.place}));
  });
}

bool NestSite::gpuRepays(const Estimate &work) {
  if (best.isClosed)
    return false;
  static std::atomic<double> threads = 0;
  if (threads == 0)
    threads = static_cast<double>(Device::named("host").info().computeUnits);
  // The copies, of pageable memory, usually outweigh a GPU's arithmetic.
  double saving = work.iterations / (25e9 * threads) -
                  (1e-3 + work.iterations / 4e12 + work.bytes / 6e9);
  if (saving <= 0 || (best.forgoneSeconds += saving) < kDriverStartSeconds)
    return false;
  if (!best.kernel && Device::best().info().kind != DeviceInfo::Kind::Gpu)
    best.isClosed = true;
  return !best.isClosed;
}

bool NestSite::launch(Place &place, TermEvaluator &evaluator,
                      const Estimate &work, bool mayCompile) {
  std::vector<ByteRange> reads;
  evaluator.reads = &reads;
  evaluator.measureLoops(); // Once more, to learn what it reads.
  std::unique_ptr<BoundCall> call(lastCall.exchange(nullptr));
  bool isRepeated = call && call->roots == evaluator.rootBytes();
  if (!isRepeated)
    call = std::make_unique<BoundCall>(BoundCall{
        std::string(evaluator.rootBytes()), bindArrays(plan, evaluator)});
  std::vector<BoundArray> &arrays = call->arrays;
  std::vector<Input> scalars;
  scalars.reserve(plan.scalars.size());
  for (TermId id : plan.scalars)
    scalars.push_back(
        scalarArgument(plan.terms[id].type, evaluator.evaluate(id)));
  evaluator.reads = nullptr;
  if (plan.deviceRuntime != DeviceRuntime::None)
    refuseDeviceData(plan.deviceRuntime, arrays, reads);
  bool isKept = reads.empty() && work.rows <= kMostKeptRows;
  if (!isRepeated)
    refuseOverlap(arrays, std::move(reads));

  try {
    const Kernel &kernel = kernelAt(place);
    Device device = kernel.device();
    // The host's kernels cannot fail once they have begun to write.
    bool isHost = device.info().api == DeviceInfo::Api::Host;
    std::vector<ParameterInfo> parameters = kernel.inputs();
    std::unique_ptr<Lender> lender = Lender::on(device);
    std::vector<Input> inputs;
    inputs.reserve(parameters.size());
    for (BoundArray &array : arrays)
      inputs.push_back(array.argument(*lender, parameters[inputs.size()].type,
                                      /*keepsOldValues=*/!isHost));
    inputs.insert(inputs.end(), scalars.begin(), scalars.end());
    if (!mayCompile && !prepareIfCached(kernel, inputs, {}))
      return false;
    lender->queue.launch(kernel, inputs, {});
    lender->queue.finish();
    Lender::keep(std::move(lender));
  } catch (const Error &error) {
    if (willRecur(error))
      place.isClosed = true;
    throw;
  }
  for (BoundArray &array : arrays)
    array.writeBack();
  if (isKept)
    call.reset(lastCall.exchange(call.release()));
  return true;
}

const char *NestSite::run(const void *roots) {
  TermEvaluator evaluator(plan, roots);
  if (!evaluator.measureLoops())
    return "a loop is empty";
  Estimate work = estimate(evaluator);
  if (work.iterations < kLeastIterations)
    return "it is too small to pay";

  bool isForced = isDeviceNamed();
  double saving =
      secondsInLoop(work.iterations) -
      (20e-6 + work.rows * 150e-9 + work.bytes / 10e9 + work.iterations / 25e9);
  if (!isForced &&
      (saving <= 0 || (host.forgoneSeconds += saving) < kLoadSeconds))
    return "it is too small to pay";

  Place &place = isForced || gpuRepays(work) ? best : host;
  if (place.isClosed)
    return "its kernel has failed before";
  bool mayCompile = isForced || host.forgoneSeconds >= kCompileSeconds;
  return launch(place, evaluator, work, mayCompile)
             ? nullptr
             : "it is too small to pay for compiling";
}

} // namespace hetero::loops
