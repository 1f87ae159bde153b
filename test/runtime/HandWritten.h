// Kernels written in C++, which test the runtime without the compiler.

#ifndef HETERO_TEST_RUNTIME_HANDWRITTEN_H
#define HETERO_TEST_RUNTIME_HANDWRITTEN_H

#include "test/runtime/Support.h"

#include <cstring>

namespace hetero::test {

/// `product(?x?, ?x?) -> ?x?`, all f32.
runtime::Signature productSignature();

/// A launch of the kernel "product" on three buffers, with a block to a row.
runtime::Launch productLaunch(int a, int b, int c);

/// As much of a module for Vulkan as the runtime reads: the kernels "product"
/// and "nothing", and then the words of further `declarations`.
std::string shaderWith(const std::vector<std::uint32_t> &declarations);

/// A variant for the host or a fake driver, with an image that holds the
/// kernels "product" and "nothing".
runtime::Variant variantOf(const Device &device,
                           std::vector<runtime::Launch> launches);

/// A kernel whose variants are all the same.
Kernel kernelOf(const Device &device, const runtime::Signature &signature,
                const runtime::Variant &variant);

/// (A B) B, by way of a column-major temporary. Without a workspace it gives
/// only A B, which lets a test see which variant ran.
Kernel twoProductsOn(const Device &device);

/// A host kernel `(?x?) -> ?x?` that runs `body` and leaves its tensors alone.
Kernel hostKernelCalling(std::function<void()> body);

template <typename T>
T argument(void *const *arguments, int index) {
  T value;
  std::memcpy(static_cast<void *>(&value), arguments[index], sizeof(T));
  return value;
}

} // namespace hetero::test

#endif // HETERO_TEST_RUNTIME_HANDWRITTEN_H
