#include "explore/peers/Peer.h"

#include "explore/support/Text.h"
#include "runtime/support/Elements.h"

namespace hetero::explore {

bool isPeer(const std::string &name) {
  return name == "cublas" || name == "clblast" || name == "openblas";
}

/// cuBLASLt on the CUDA device that is the same card, if there is one.
static std::unique_ptr<Peer> loadCublasBeside(const DeviceInfo &card) {
  if (card.kind != DeviceInfo::Kind::Gpu || card.hardware.empty())
    return nullptr;
  for (const Device &other : Device::distinct())
    if (other.info().api == DeviceInfo::Api::Cuda &&
        other.info().hardware == card.hardware) {
      Queue queue(other);
      std::unique_ptr<Peer> peer = loadCublasLt(queue);
      peer->twin = queue;
      return peer;
    }
  return nullptr;
}

std::unique_ptr<Peer> loadPeer(const std::string &name, const Queue &queue) {
  Device device = queue.device();
  DeviceInfo::Api api = device.info().api;
  if (name == "cublas")
    return api == DeviceInfo::Api::Cuda ? loadCublasLt(queue)
                                        : loadCublasBeside(device.info());
  if (name == "clblast")
    return api == DeviceInfo::Api::OpenCL ? loadClBlast(queue) : nullptr;
  // These are timed by replaying a recording, which cannot hold the host's
  // work.
  bool isRecorded = api == DeviceInfo::Api::Cuda ||
                    (api == DeviceInfo::Api::Vulkan &&
                     device.info().kind != DeviceInfo::Kind::Cpu);
  if (name == "openblas")
    return isRecorded ? nullptr : loadOpenBlas(device);
  fail("there is no peer named '", name, "'");
}

std::optional<GemmProblem> recognizeGemm(const Workload &workload,
                                         const reference::Graph &plan) {
  using reference::Precision;
  if (workload.inputs.size() != 2 || plan.results.size() != 1 ||
      plan.results[0] < 2)
    return std::nullopt;
  const reference::Node &node = plan.nodes[plan.results[0] - 2];
  bool onlyRounds =
      node.steps.size() == 1 && node.steps[0].op == "arith.truncf";
  if (!node.product || node.product->ends || !node.reads.empty() ||
      !(node.steps.empty() || onlyRounds))
    return std::nullopt;
  const reference::Product &product = *node.product;
  const ArrayShape &a = workload.inputs[0];
  const ArrayShape &b = workload.inputs[1];

  GemmProblem problem = {product.m(), product.n(), product.k(), product.batch};
  problem.type = product.precision == Precision::Tf32 ? "tf32"
                 : product.precision == Precision::F32x
                     ? "f32x"
                     : runtime::nameOf(a.type);
  problem.layout = {product.a.strides[2] == 1 ? 'n' : 't',
                    product.b.strides[1] == 1 ? 'n' : 't'};
  Gemm gemm = problem.toGemm();
  auto hasRank = [&](const ArrayShape &operand) {
    return std::ssize(operand.sizes) == gemm.rankA;
  };
  if (product.a.value != 0 || product.b.value != 1 || !hasRank(a) ||
      !hasRank(b) || b.type != gemm.b || node.type != gemm.result)
    return std::nullopt;
  return problem;
}

} // namespace hetero::explore
