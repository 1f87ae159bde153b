#include "bindings/loops/Lender.h"

#include <algorithm>
#include <atomic>

namespace hetero::loops {
namespace {

constexpr std::size_t kMostLoans = 8;

std::atomic<Lender *> kept = nullptr;

bool isGpu(const Device &device) {
  return device.info().kind == DeviceInfo::Kind::Gpu;
}

} // namespace

std::unique_ptr<Lender> Lender::on(const Device &device) {
  std::unique_ptr<Lender> lender(isGpu(device) ? kept.exchange(nullptr)
                                               : nullptr);
  return lender && lender->queue.device() == device
             ? std::move(lender)
             : std::make_unique<Lender>(device);
}

void Lender::keep(std::unique_ptr<Lender> lender) {
  if (isGpu(lender->queue.device()))
    lender.reset(kept.exchange(lender.release()));
}

// A wrapped queue runs host kernels on the program's own OpenMP threads.
Lender::Lender(const Device &device)
    : queue(device.info().api == DeviceInfo::Api::Host
                ? Queue::wrap(device, nullptr)
                : Queue(device)) {}

Tensor Lender::lend(void *data, ElementType type, const Extents &sizes,
                    const Extents &strides) {
  Tensor fresh(data, type, sizes, strides);
  auto known = std::ranges::find_if(loans, [&](const Loan &loan) {
    return loan.data == data && loan.tensor.type() == type &&
           loan.tensor.sizes() == sizes &&
           loan.tensor.strides() == fresh.strides();
  });
  if (known != loans.end()) {
    std::rotate(known, known + 1, loans.end());
    return loans.back().tensor;
  }
  if (loans.size() == kMostLoans)
    loans.erase(loans.begin());
  loans.push_back({data, fresh});
  return fresh;
}

} // namespace hetero::loops
