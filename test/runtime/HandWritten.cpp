#include "test/runtime/HandWritten.h"

#include "test/runtime/fake/Control.h"

namespace hetero::test {

using namespace runtime;

namespace {

struct MatrixArgument {
  MatrixArgument(void *const *arguments, int first)
      : data(argument<float *>(arguments, first)),
        rowStride(argument<std::int64_t>(arguments, first + 1)),
        columnStride(argument<std::int64_t>(arguments, first + 2)) {}
  float &operator()(std::int64_t row, std::int64_t column) const {
    return data[row * rowStride + column * columnStride];
  }
  float *data;
  std::int64_t rowStride, columnStride;
};

void productKernel(void *const *arguments, std::int32_t row, std::int32_t,
                   void *, runtime::HostPoll *) {
  MatrixArgument a(arguments, 0), b(arguments, 3), c(arguments, 6);
  auto depth = argument<std::int32_t>(arguments, 9);
  auto columns = argument<std::int32_t>(arguments, 10);
  for (int column = 0; column < columns; ++column) {
    float sum = 0;
    for (int k = 0; k < depth; ++k)
      sum += a(row, k) * b(k, column);
    c(row, column) = sum;
  }
}

void emptyKernel(void *const *, std::int32_t, std::int32_t, void *,
                 runtime::HostPoll *) {}

void callingKernel(void *const *arguments, std::int32_t, std::int32_t, void *,
                   runtime::HostPoll *) {
  (**argument<std::function<void()> **>(arguments, 0))();
}

Parameter matrixOf(Size rows, Size columns) {
  return {.sizes = {rows, columns}};
}

/// In OpenCL, a pointer is a buffer and an offset.
void addOffsets(Launch &launch) {
  for (const Argument &argument : std::exchange(launch.arguments, {})) {
    launch.arguments.push_back(argument);
    if (argument.kind == Argument::Kind::Pointer)
      launch.arguments.push_back({Argument::Kind::Offset, argument.buffer});
  }
}

} // namespace

Signature productSignature() {
  Size m{.input = 0, .axis = 0};
  Size k{.input = 0, .axis = 1};
  Size n{.input = 1, .axis = 1};
  return {"product", {matrixOf(m, k), matrixOf(k, n)}, {matrixOf(m, n)}};
}

Launch productLaunch(int a, int b, int c) {
  using Kind = Argument::Kind;
  Launch launch{.kernel = "product", .grid = {.axes = {{{.input = 0}}}}};
  for (int buffer : {a, b, c}) {
    launch.arguments.push_back({Kind::Pointer, buffer});
    launch.arguments.push_back({Kind::Stride, buffer, 0});
    launch.arguments.push_back({Kind::Stride, buffer, 1});
  }
  launch.arguments.push_back({Kind::Size, b, 0});
  launch.arguments.push_back({Kind::Size, b, 1});
  return launch;
}

std::string shaderWith(const std::vector<std::uint32_t> &declarations) {
  std::string code;
  auto append = [&](const std::vector<std::uint32_t> &words) {
    for (std::uint32_t word : words)
      code.append(reinterpret_cast<const char *>(&word), sizeof word);
  };
  append({0x07230203, 0x10600, 0, 100, 0});
  append({2 << 16 | 17, 1}); // OpCapability Shader
  for (std::uint32_t id : {1, 2}) {
    append({5 << 16 | 15, 5, id}); // OpEntryPoint GLCompute
    code.append(id == 1 ? "product" : "nothing", 8);
  }
  append(declarations);
  return code;
}

Variant variantOf(const Device &device, std::vector<Launch> launches) {
  for (Launch &launch : launches)
    if (launch.kernel.empty())
      launch.kernel = "nothing";
  Image image{.bytes = "any code"};
  if (device.info().api == DeviceInfo::Api::OpenCL) {
    image.format = Image::Format::Spirv;
    std::ranges::for_each(launches, addOffsets);
  }
  if (device.info().api == DeviceInfo::Api::Vulkan)
    image = {.format = Image::Format::Spirv, .bytes = shaderWith({})};
  if (device.info().api == DeviceInfo::Api::Host)
    image = {.format = Image::Format::Object,
             .lookup = [](const std::string &name) {
               return reinterpret_cast<void *>(name == "product" ? productKernel
                                                                 : emptyKernel);
             }};
  return {.images = {image}, .launches = std::move(launches)};
}

Kernel kernelOf(const Device &device, const Signature &signature,
                const Variant &variant) {
  return makeKernel(device, signature, [=](const Guard &) { return variant; });
}

Kernel productOn(const Device &device) { return newProductOn(device); }

Kernel newProductOn(const Device &device) {
  return kernelOf(device, productSignature(),
                  variantOf(device, {productLaunch(0, 1, 2)}));
}

Kernel twoProductsOn(const Device &device) {
  return makeKernel(device, productSignature(), [device](const Guard &guard) {
    if (!guard.mayUseWorkspace)
      return variantOf(device, {productLaunch(0, 1, 2)});
    Variant variant =
        variantOf(device, {productLaunch(0, 1, 3), productLaunch(3, 1, 2)});
    variant.temporaries = {
        {.sizes = productSignature().outputs[0].sizes, .unitAxis = 0}};
    return variant;
  });
}

Kernel hostKernelCalling(std::function<void()> body) {
  // The function's address travels as a constant, and the image keeps it alive.
  auto function = std::make_shared<std::function<void()>>(std::move(body));
  void *address = function.get();
  Parameter matrix = productSignature().inputs[0];
  Variant variant{
      .images = {{.format = Image::Format::Object,
                  .lookup =
                      [function](const std::string &) {
                        return reinterpret_cast<void *>(callingKernel);
                      }}},
      .constants = {{ElementType::I64,
                     {},
                     {reinterpret_cast<char *>(&address), sizeof address}}},
      .launches = {{.kernel = "call", .arguments = {{.buffer = 2}}}}};
  return kernelOf(Device::named("host"), {"call", {matrix}, {matrix}}, variant);
}

std::vector<Device> testDevices() {
  fake::state().kernels["product"] = {
      productKernel, {8, 8, 8, 8, 8, 8, 8, 8, 8, 4, 4}, {0, 3, 6}};
  fake::state().kernels["nothing"] = {emptyKernel, {}};
  std::vector<Device> devices{Device::named("host")};
  // Where there is no fake CUDA driver, there may be a real one.
  for (const Device &device : Device::all())
    if (device.info().model == "Fake GPU" && device.info().problem.empty())
      devices.push_back(device);
  return devices;
}

int cyclesInCi() { return 1000; }

} // namespace hetero::test
