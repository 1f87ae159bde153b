// Loading PTX, and describing its kernels' launches and tensor maps.

#include "runtime/cuda/Cuda.h"
#include "runtime/support/Errors.h"

#include <algorithm>
#include <bit>

namespace hetero::runtime::cuda {
namespace {

/// From the driver API's reference.
constexpr int kMaxPortableCluster = 8;

/// Like `PTX 8.4`, from the `.version` directive.
std::string describeCode(std::string_view code) {
  constexpr std::string_view directive = ".version ";
  std::size_t start = code.find(directive);
  if (start == std::string_view::npos)
    return "code";
  code.remove_prefix(start + directive.size());
  return concat("PTX ", code.substr(0, code.find_first_not_of("0123456789.")));
}

/// From CUDA 13 on, the driver can compile a module's kernels side by side.
bool compilesInParallel(std::string_view code) {
  constexpr int kFirstVersion = 13000;
  constexpr std::string_view kKernel = ".entry ";
  if (code.find(kKernel) == code.rfind(kKernel))
    return false;
  int version = 0;
  driver().DriverGetVersion(&version);
  return version >= kFirstVersion;
}

class CudaModule : public Module {
public:
  /// `code` is PTX or a cubin.
  CudaModule(CudaDevice &device, const std::string &code)
      : device(device), module(device, driver().ModuleUnload) {
    RelaxedScope scope(device);
    std::vector<char> log(std::size_t{16} << 10);
    // For the last option, 0 asks for a thread on each processor.
    std::array options{kErrorLog, kErrorLogBytes, kSplitCompile};
    std::array<void *, 3> values{
        log.data(), std::bit_cast<void *>(log.size() - 1), nullptr};
    std::size_t count = options.size() - (compilesInParallel(code) ? 0 : 1);
    Handle loaded = nullptr;
    Result result = driver().ModuleLoadDataEx.unchecked(
        &loaded, code.c_str(), count, options.data(), values.data());
    if (result != kSuccess)
      throwDriverError("cuModuleLoadDataEx", result,
                       concat(describeCode(code), " on ", device.info.name,
                              ", whose driver is for ", device.info.driver),
                       log.data());
    module.handle = loaded;
  }

  std::unique_ptr<Function> function(const Launch &launch) override {
    RelaxedScope scope(device);
    const CudaDriver &cu = driver();
    auto function = std::make_unique<CudaFunction>();
    if (Result result = cu.ModuleGetFunction.unchecked(
            &function->handle, module.handle, launch.kernel.c_str());
        result != kSuccess)
      throwDriverError("cuModuleGetFunction", result, launch.kernel);
    if (launch.sharedBytes > 0)
      cu.FuncSetAttribute(function->handle, kDynamicShared, launch.sharedBytes);
    if (launch.cluster > kMaxPortableCluster)
      cu.FuncSetAttribute(function->handle, kLargeClusters, 1);
    // A cluster lies within one group of multiprocessors, and the groups differ
    // in size, so fewer clusters may fit than division suggests.
    if (launch.cluster > 1 && launch.grid.resident > 0) {
      LaunchShape shape(launch, launch.cluster * device.target.multiprocessors);
      int clusters = 0;
      cu.OccupancyMaxActiveClusters(&clusters, function->handle, &shape.config);
      function->maxResidentClusters = clusters;
    }
    return function;
  }

private:
  CudaDevice &device;
  CudaOwned module;
};

/// A plain copy does not look at its elements, so their width is all that
/// matters.
int dataTypeOf(std::int64_t width) {
  constexpr std::array types{kMapU8, kMapU16, kMapU32, kMapU64};
  return types[std::countr_zero(static_cast<std::uint64_t>(width))];
}

int swizzleOf(int bytes) {
  switch (bytes) {
  case 32:
    return kSwizzle32;
  case 64:
    return kSwizzle64;
  case 128:
    return kSwizzle128;
  default:
    return kNoSwizzle;
  }
}

std::string describeMap(const TensorMapRecipe &recipe, const Layout &layout) {
  std::string text = concat("a tensor of ", layout.str(), " with swizzle ",
                            recipe.swizzleBytes);
  for (std::size_t index = 0; index < recipe.axes.size(); ++index)
    text += concat("; axis ", recipe.axes[index], " has stride ",
                   layout.strides[recipe.axes[index]], " and box ",
                   recipe.box[index]);
  return text;
}

} // namespace

std::unique_ptr<Module> CudaDevice::load(const Image &image) {
  if (image.format != Image::Format::Ptx)
    fail(Error::Code::Unsupported, info.name, " loads only PTX");
  std::unique_ptr<Module> module;
  if (!image.binary.empty())
    ignoringErrors(
        [&] { module = std::make_unique<CudaModule>(*this, image.binary); });
  return module ? std::move(module)
                : std::make_unique<CudaModule>(*this, image.bytes);
}

LaunchShape::LaunchShape(const Launch &launch, std::int64_t blocks) {
  config.grid[0] = static_cast<unsigned>(blocks);
  config.block[0] = launch.threads;
  config.sharedBytes = launch.sharedBytes;
  config.attributes = attributes.data();
  if (launch.cluster > 1)
    add({kClusterSize, {static_cast<unsigned>(launch.cluster), 1, 1}});
}

TensorMapEncoder::Request
TensorMapEncoder::requestFor(const TensorMapRecipe &recipe,
                             const Binding &binding) {
  const Layout &layout = binding.layout;
  std::size_t rank = recipe.axes.size();
  if (rank == 0 || rank > kMaxRank || recipe.box.size() != rank)
    fail(Error::Code::Internal, "a tensor map has rank ", rank,
         " and a box of rank ", recipe.box.size());
  std::int64_t width = layout.width();
  Request request{.address = binding.pointer(),
                  .rank = static_cast<std::uint32_t>(rank),
                  .type = recipe.roundToTf32 ? kMapTf32 : dataTypeOf(width),
                  .swizzle = swizzleOf(recipe.swizzleBytes)};
  // An axis of size 1 needs a legal stride all the same; it gets the row's.
  std::int64_t rowBytes =
      roundUp(layout.sizes[recipe.axes[0]] * width, kVectorBytes);
  for (std::size_t index = 0; index < rank; ++index) {
    int axis = recipe.axes[index];
    request.sizes[index] = layout.sizes[axis];
    request.box[index] = recipe.box[index];
    request.strides[index] =
        layout.sizes[axis] == 1 ? rowBytes : layout.strides[axis] * width;
  }
  if (recipe.clipping == TensorMapRecipe::Clipping::ToBuffer)
    request.box[1] = std::min<std::uint64_t>(request.box[1], request.sizes[1]);
  else if (recipe.clipping == TensorMapRecipe::Clipping::ToRemainder)
    request.box[1] = (request.sizes[1] - 1) % request.box[1] + 1;
  request.isIm2col = !recipe.steps.empty();
  std::ranges::copy(recipe.lower, request.lower.begin());
  std::ranges::copy(recipe.upper, request.upper.begin());
  std::ranges::copy(recipe.steps, request.steps.begin() + 1);
  return request;
}

void TensorMapEncoder::encode(TensorMap &map, const TensorMapRecipe &recipe,
                              const Binding &binding) {
  if (binding.layout.isEmpty()) {
    map = {}; // The driver refuses a size of 0, and the kernel copies nothing.
    return;
  }
  Request request = requestFor(recipe, binding);
  if (const auto *known = std::ranges::find(requests, request);
      known != requests.end()) {
    map = maps[known - requests.begin()];
    return;
  }

  auto call = [&](const auto &function, const char *name, auto... box) {
    // The first axis is contiguous, and the driver takes no stride for it.
    Result result = function.unchecked(
        &map, request.type, request.rank,
        std::bit_cast<void *>(request.address), request.sizes.data(),
        &request.strides[1], box..., request.steps.data(), kNoInterleave,
        request.swizzle, kPromote128, kFillZeros);
    if (result != kSuccess)
      throwDriverError(name, result, describeMap(recipe, binding.layout));
  };
  if (request.isIm2col)
    call(driver().TensorMapEncodeIm2col, "cuTensorMapEncodeIm2col",
         request.lower.data(), request.upper.data(), request.box[0],
         request.box[1]);
  else
    call(driver().TensorMapEncodeTiled, "cuTensorMapEncodeTiled",
         request.box.data());
  requests[oldest] = request;
  maps[oldest] = map;
  oldest = (oldest + 1) % kKept;
}

} // namespace hetero::runtime::cuda
