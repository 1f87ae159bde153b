// Keeps PoCL, which runs inside the process, from changing it for everyone.

#ifndef HETERO_RUNTIME_OPENCL_POCL_H
#define HETERO_RUNTIME_OPENCL_POCL_H

namespace hetero::runtime::opencl {

/// Takes any address in the ICD loader, before that is asked for platforms.
void containPocl(const void *loader);

} // namespace hetero::runtime::opencl

#endif // HETERO_RUNTIME_OPENCL_POCL_H
