// What the C API's opaque handles hold.

#ifndef HETERO_BINDINGS_C_HANDLES_H
#define HETERO_BINDINGS_C_HANDLES_H

#include "hetero/Queue.h"
#include "hetero/c_api.h"

namespace hetero::capi {

/// The inputs or the outputs of a kernel, as C sees them.
class Parameters {
public:
  explicit Parameters(std::vector<ParameterInfo> declared)
      : declared(std::move(declared)) {
    for (const ParameterInfo &each : this->declared)
      structs.push_back({.type = static_cast<hetero_type>(each.type),
                         .is_scalar = each.isScalar,
                         .rank = each.sizes.size(),
                         .sizes = each.sizes.begin()});
    for (const hetero_parameter &each : structs)
      pointers.push_back(&each);
  }
  Parameters(const Parameters &) = delete;

  [[nodiscard]] std::size_t size() const { return pointers.size(); }
  [[nodiscard]] const hetero_parameter *const *data() const {
    return pointers.data();
  }

private:
  std::vector<ParameterInfo> declared;
  std::vector<hetero_parameter> structs;
  std::vector<const hetero_parameter *> pointers;
};

} // namespace hetero::capi

struct hetero_device {
  hetero::Device value;
  hetero_device_info info{.name = value.info().name.c_str(),
                          .model = value.info().model.c_str(),
                          .driver = value.info().driver.c_str(),
                          .target = value.info().target.c_str(),
                          .problem = value.info().problem.c_str(),
                          .remedy = value.info().remedy.c_str(),
                          .compute_units = value.info().computeUnits,
                          .memory_bytes = value.info().memoryBytes,
                          .hardware = value.info().hardware.c_str()};
};

struct hetero_kernel {
  hetero::Kernel value;
  hetero::capi::Parameters inputs{value.inputs()};
  hetero::capi::Parameters outputs{value.outputs()};
  hetero_signature signature{inputs.size(), inputs.data(), outputs.size(),
                             outputs.data()};
};

struct hetero_queue {
  hetero::Queue value;
};
struct hetero_event {
  hetero::Event value;
};
struct hetero_buffer {
  hetero::Buffer value;
};
struct hetero_tensor {
  hetero::Tensor value;
};

#endif // HETERO_BINDINGS_C_HANDLES_H
