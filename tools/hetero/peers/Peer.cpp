#include "tools/hetero/peers/Peer.h"

#include "runtime/Elements.h"
#include "tools/hetero/Text.h"

#include <iostream>

namespace hetero::tool {

static std::unique_ptr<Peer> loadIfSuited(const std::string &name,
                                          const Queue &queue) {
  Device device = queue.device();
  DeviceInfo::Api api = device.info().api;
  if (name == "cublas")
    return api == DeviceInfo::Api::Cuda ? loadCublasLt(queue) : nullptr;
  if (name == "clblast")
    return api == DeviceInfo::Api::OpenCL ? loadClBlast(queue) : nullptr;
  // CUDA is timed by graphs, which cannot hold the host's work.
  if (name == "openblas")
    return api != DeviceInfo::Api::Cuda ? loadOpenBlas(device) : nullptr;
  fail("--vs names '", name,
       "'; the peers are cublas, clblast, openblas and naive");
}

std::unique_ptr<Peer> loadPeer(const std::string &name, const Queue &queue) {
  std::unique_ptr<Peer> peer = loadIfSuited(name, queue);
  if (!peer)
    std::cerr << "hetero: " << name << " does not run beside "
              << queue.device().name() << ", and is left out\n";
  return peer;
}

std::optional<GemmProblem> recognizeGemm(const Workload &workload,
                                         const reference::Plan &plan) {
  using reference::Precision;
  if (workload.inputs.size() != 2 || plan.results.size() != 1 ||
      plan.results[0] < 2)
    return std::nullopt;
  const reference::Node &node = plan.nodes[plan.results[0] - 2];
  bool onlyRounds =
      node.steps.size() == 1 && node.steps[0].op == "arith.truncf";
  if (!node.product || !node.reads.empty() ||
      !(node.steps.empty() || onlyRounds))
    return std::nullopt;
  const reference::Product &product = *node.product;
  const Operand &a = workload.inputs[0];
  const Operand &b = workload.inputs[1];

  GemmProblem problem = {product.m(), product.n(), product.k(), product.batch};
  problem.type = product.precision == Precision::Tf32 ? "tf32"
                 : product.precision == Precision::F32x
                     ? "f32x"
                     : runtime::nameOf(a.type);
  problem.layout = {product.a.strides[2] == 1 ? 'n' : 't',
                    product.b.strides[1] == 1 ? 'n' : 't'};
  Gemm gemm = problem.toGemm();
  auto hasRank = [&](const Operand &operand) {
    return std::ssize(operand.sizes) == gemm.rankA;
  };
  if (product.a.value != 0 || product.b.value != 1 || !hasRank(a) ||
      !hasRank(b) || b.type != gemm.b || node.type != gemm.result)
    return std::nullopt;
  return problem;
}

} // namespace hetero::tool
