#include "check/Reference.h"

#include "check/reference/DeviceArray.h"
#include "check/reference/Interpreter.h"
#include "check/reference/ReadGraph.h"
#include "check/simulate/Simulate.h"

namespace hetero::reference {

std::string naiveSchedule(const Device &device) {
  // The defaults are just that, but the host's blocks have a single thread.
  return device.info().api == DeviceInfo::Api::Host
             ? "tile = [1, 1, 1], workers = [1, 1]"
             : "#hetero.schedule<>";
}

namespace {

/// The arguments of the naive kernel. B is K x N whatever it was, since that
/// lets neighbouring threads read neighbouring elements.
struct NaiveArguments {
  NaiveArguments(const Device &device, const Product &product,
                 ElementType typeOfA, ElementType typeOfB)
      : a(device, product.a.isUnsigned ? ElementType::U8 : typeOfA,
          sizesOf(product.a.sizes[0], product.m(), product.k())),
        b(device, product.b.isUnsigned ? ElementType::U8 : typeOfB,
          sizesOf(product.b.sizes[0], product.k(), product.n())),
        sums(device, product.accumulatorType,
             sizesOf(product.batch, product.m(), product.n())) {}

  static Sizes sizesOf(std::int64_t batch, std::int64_t rows,
                       std::int64_t columns) {
    return batch == 1 ? Sizes{rows, columns} : Sizes{batch, rows, columns};
  }

  DeviceArray a;
  DeviceArray b;
  DeviceArray sums;
};

} // namespace

static Kernel compileNaive(const Device &device, const Product &product,
                           ElementType typeOfA, ElementType typeOfB) {
  NaiveArguments arguments(device, product, typeOfA, typeOfB);
  Tensor a = arguments.a.tensor();
  Tensor b = arguments.b.tensor();
  Tensor sums = arguments.sums.tensor();
  Gemm gemm = Gemm::like(a, b, sums);
  gemm.m = product.m();
  gemm.n = product.n();
  gemm.k = product.k();
  Kernel kernel = jit(device, gemm, {.schedule = naiveSchedule(device)});
  kernel.prepare({a, b}, {sums});
  return kernel;
}

static Array runNaive(const Kernel &kernel, const Product &product,
                      const Array &a, const Array &b) {
  NaiveArguments arguments(kernel.device(), product, a.type(), b.type());
  Queue queue(kernel.device());
  arguments.a.write(queue, a);
  arguments.b.write(queue,
                    b.gather({b.sizes()[0], product.k(), product.n()},
                             {product.k() * product.n(), 1, product.k()}));
  arguments.sums.poison(queue);
  queue.launch(kernel, {arguments.a.tensor(), arguments.b.tensor()},
               {arguments.sums.tensor()});
  return arguments.sums.read(queue);
}

Reference::Reference(const compiler::Program &program,
                     const std::vector<ArrayLayout> &inputs,
                     const std::optional<Device> &device, double large,
                     const std::map<std::size_t, Array> &given)
    : steps(std::make_shared<Graph>(
          program.isLowered() ? Graph() : readGraph(program, inputs, given))),
      layouts(inputs) {
  if (program.isLowered())
    lowered = program;
  std::vector<ElementType> types;
  for (const runtime::Parameter &input : program.signature().inputs)
    types.push_back(input.type);
  for (const Node &node : steps->nodes) {
    types.push_back(node.type);
    if (!device || !node.product || node.product->ends ||
        node.product->multiplications() < large)
      continue;
    const Product &product = *node.product;
    // A tensor's type can say that it is unsigned only if it has 8 bits.
    auto typeOf = [&](const Factor &factor) { return types[factor.value]; };
    auto isExpressible = [&](const Factor &factor) {
      return bytesOf(typeOf(factor)) == 1
                 ? factor.isUnsigned || typeOf(factor) != ElementType::U8
                 : !factor.isUnsigned;
    };
    if (isExpressible(product.a) && isExpressible(product.b))
      naiveKernels.emplace(
          &product,
          compileNaive(*device, product, typeOf(product.a), typeOf(product.b)));
  }
}

std::vector<Bounds>
Reference::evaluate(const std::vector<Array> &inputs) const {
  if (lowered) {
    std::vector<simulate::ArrayArgument> arguments;
    arguments.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      arguments.push_back({inputs[i], layouts[i]});
    return simulate::boundBySimulation(*lowered, arguments);
  }
  return interpret(*steps, inputs,
                   [&](const Product &product, const Array &a,
                       const Array &b) -> std::optional<Array> {
                     auto found = naiveKernels.find(&product);
                     if (found == naiveKernels.end())
                       return std::nullopt;
                     return runNaive(found->second, product, a, b);
                   });
}

} // namespace hetero::reference
