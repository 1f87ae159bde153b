// The part of the C API that needs the compiler.

#include "hetero/Jit.h"
#include "bindings/c/Boundary.h"

using namespace hetero;
using namespace hetero::capi;
using runtime::refuse;

namespace {

JitOptions optionsFrom(const hetero_jit_options *given) {
  JitOptions options;
  if (!given)
    return options;
  if (given->struct_size != sizeof(hetero_jit_options))
    refuse("the options' struct_size is ", given->struct_size,
           "; this release knows only ", sizeof(hetero_jit_options));
  if (given->entry)
    options.entry = given->entry;
  if (given->schedule)
    options.schedule = given->schedule;
  if (given->source_name)
    options.sourceName = given->source_name;
  return options;
}

Gemm::Precision precisionFrom(uint32_t flags) {
  using enum Gemm::Precision;
  if ((flags & HETERO_GEMM_TF32) && (flags & HETERO_GEMM_F32X))
    refuse("HETERO_GEMM_TF32 and HETERO_GEMM_F32X exclude each other");
  return flags & HETERO_GEMM_TF32   ? Tf32
         : flags & HETERO_GEMM_F32X ? F32x
                                    : Exact;
}

} // namespace

hetero_status hetero_jit(const hetero_device *device, const char *mlir,
                         size_t bytes, const hetero_jit_options *options,
                         hetero_kernel **kernel) {
  return create(__func__, kernel, [&] {
    std::string_view source(nonNull(mlir, "mlir"), bytes);
    return jit(unwrap(device, "device"), source, optionsFrom(options));
  });
}

hetero_status hetero_jit_gemm(const hetero_device *device, hetero_type a,
                              hetero_type b, hetero_type result, uint32_t flags,
                              hetero_kernel **kernel) {
  return create(__func__, kernel, [&] {
    if (flags >= 2 * HETERO_GEMM_F32X)
      refuse("the flags ", flags, " have bits that are no HETERO_GEMM_ value");
    int rank = flags & HETERO_GEMM_BATCHED ? 3 : 2;
    Gemm gemm{.a = elementTypeFrom(a),
              .b = elementTypeFrom(b),
              .result = elementTypeFrom(result),
              .rankA = rank,
              .rankB = rank,
              .precision = precisionFrom(flags),
              .alpha = (flags & HETERO_GEMM_ALPHA) != 0};
    if (flags & HETERO_GEMM_BETA)
      gemm.c = gemm.result;
    return jit(unwrap(device, "device"), gemm);
  });
}
