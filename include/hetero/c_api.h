// Hetero's API for C99, and for any language that can call C.
//
// It wraps the C++ classes of the same names, and has their rules: any thread
// may use a handle, and handles may be released in any order, also while work
// is in flight. A pointer may be null only where its comment says so, or where
// it is to no elements. A call that fails sets the handle it would have made to
// null. All but `hetero_jit` and `hetero_jit_gemm` are in libhetero_runtime.

#ifndef HETERO_C_API_H
#define HETERO_C_API_H

#include "hetero/Export.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-*)

typedef struct hetero_device hetero_device;
typedef struct hetero_queue hetero_queue;
typedef struct hetero_event hetero_event;
typedef struct hetero_buffer hetero_buffer;
typedef struct hetero_tensor hetero_tensor;
typedef struct hetero_kernel hetero_kernel;

// Errors ----------------------------------------------------------------------

/// The codes of `hetero::Error`. Later releases may add more.
typedef int32_t hetero_status;
enum {
  HETERO_OK = 0,
  HETERO_INVALID_ARGUMENT = 1,
  HETERO_INVALID_PROGRAM = 2,
  HETERO_DEVICE_NOT_FOUND = 3,
  HETERO_UNSUPPORTED = 4,
  HETERO_OUT_OF_MEMORY = 5,
  HETERO_DRIVER = 6,
  HETERO_INTERNAL = 7,
  HETERO_DEVICE_LOST = 8
};

/// The message of the last call that failed on this thread, or "". It is valid
/// until the next one that does.
HETERO_API const char *hetero_last_error(void);

// Devices ---------------------------------------------------------------------

/// Only Hetero makes these, so that later releases can add members.
typedef struct hetero_device_info {
  const char *name;   ///< `cuda:0`, `vulkan:0`, `opencl:1`, `host`.
  const char *model;  ///< As its maker calls it.
  const char *driver; ///< Name and version.
  const char *target; ///< What is compiled for it: `sm_90a`, `spirv-cpu`...
  /// Why Hetero cannot use the device, and what to do about it. Both are "" for
  /// a device that works.
  const char *problem;
  const char *remedy;
  int64_t compute_units;
  int64_t memory_bytes;
  /// The same for devices that are one piece of hardware, or "" if unknown.
  const char *hardware;
} hetero_device_info;

/// The device that `HETERO_DEVICE` names, or else the fastest.
HETERO_API hetero_status hetero_device_best(hetero_device **device);
/// `cuda:N`, `vulkan:N`, `opencl:N`, `host`, `cuda`, `vulkan`, `opencl`, `gpu`
/// or `cpu`.
HETERO_API hetero_status hetero_device_named(const char *name,
                                             hetero_device **device);
/// These list every device, also those that have a problem.
HETERO_API hetero_status hetero_device_count(size_t *count);
HETERO_API hetero_status hetero_device_at(size_t index, hetero_device **device);
/// `*info` lives as long as the handle.
HETERO_API hetero_status hetero_device_describe(
    const hetero_device *device, const hetero_device_info **info);

// Memory ----------------------------------------------------------------------

typedef int32_t hetero_type;
enum {
  HETERO_F64 = 0,
  HETERO_F32 = 1,
  HETERO_F16 = 2,
  HETERO_BF16 = 3,
  HETERO_E4M3 = 4,
  HETERO_E5M2 = 5,
  HETERO_I8 = 6,
  HETERO_U8 = 7,
  HETERO_I16 = 8,
  HETERO_I32 = 9,
  HETERO_I64 = 10,
  HETERO_U16 = 11,
  HETERO_U32 = 12,
  HETERO_U64 = 13,
  HETERO_BOOL = 14,
  HETERO_I4 = 15,
  HETERO_C64 = 16,
  HETERO_C128 = 17
};

/// Allocates uninitialised memory on a device.
HETERO_API hetero_status hetero_buffer_create(const hetero_device *device,
                                              size_t bytes,
                                              hetero_buffer **buffer);
/// Uses the caller's CUDA pointer, or for the host device a plain one. It must
/// outlive the work on it.
HETERO_API hetero_status hetero_buffer_wrap(const hetero_device *device,
                                            void *memory, size_t bytes,
                                            hetero_buffer **buffer);

/// Borrows host memory. `sizes` and `strides` have `rank` values, in elements;
/// null `strides` are dense and row-major. The outputs of a launch are there
/// once it has been waited for.
HETERO_API hetero_status hetero_tensor_borrow(void *data, hetero_type type,
                                              size_t rank, const int64_t *sizes,
                                              const int64_t *strides,
                                              hetero_tensor **tensor);
/// As above, for inputs only.
HETERO_API hetero_status hetero_tensor_borrow_const(
    const void *data, hetero_type type, size_t rank, const int64_t *sizes,
    const int64_t *strides, hetero_tensor **tensor);
/// A view of a buffer that starts `offset` elements into it.
HETERO_API hetero_status hetero_tensor_in_buffer(
    const hetero_buffer *buffer, int64_t offset, hetero_type type, size_t rank,
    const int64_t *sizes, const int64_t *strides, hetero_tensor **tensor);
/// An uninitialised tensor that stays on whichever device last wrote it.
HETERO_API hetero_status hetero_tensor_create(hetero_type type, size_t rank,
                                              const int64_t *sizes,
                                              hetero_tensor **tensor);
/// Copy all elements, in row-major order, to or from dense host memory. Both
/// wait for the launches that come before them.
HETERO_API hetero_status hetero_tensor_read(const hetero_tensor *tensor,
                                            void *to, size_t bytes);
HETERO_API hetero_status hetero_tensor_write(const hetero_tensor *tensor,
                                             const void *from, size_t bytes);

// Kernels ---------------------------------------------------------------------

/// Start from `{sizeof(hetero_jit_options)}`; a null member has its default.
typedef struct hetero_jit_options {
  size_t struct_size;
  const char *entry;       ///< The function, where there are several.
  const char *schedule;    ///< Such as `tile = [64, 64, 8]`.
  const char *source_name; ///< What messages call the source.
} hetero_jit_options;

/// Makes a kernel of MLIR text or bytecode. `options` may be null.
HETERO_API hetero_status hetero_jit(const hetero_device *device,
                                    const char *mlir, size_t bytes,
                                    const hetero_jit_options *options,
                                    hetero_kernel **kernel);

enum {
  HETERO_GEMM_BATCHED = 1, ///< The tensors have rank 3, not 2.
  HETERO_GEMM_ALPHA = 2,   ///< Alpha follows A and B among the inputs.
  HETERO_GEMM_BETA = 4,    ///< Then come beta and C, of the result's type.
  HETERO_GEMM_TF32 = 8,    ///< f32 operands may be rounded to tf32.
  HETERO_GEMM_F32X = 16    ///< Or be multiplied in pieces, as accurately.
};

/// `result = alpha * A B + beta * C`, for any sizes and strides. `flags` is 0,
/// for `A B` alone, or a union of the values above.
HETERO_API hetero_status hetero_jit_gemm(const hetero_device *device,
                                         hetero_type a, hetero_type b,
                                         hetero_type result, uint32_t flags,
                                         hetero_kernel **kernel);

/// Make a kernel of what `hetero compile --emit artifact` wrote.
HETERO_API hetero_status hetero_load(const hetero_device *device,
                                     const void *artifact, size_t bytes,
                                     hetero_kernel **kernel);
HETERO_API hetero_status hetero_load_file(const hetero_device *device,
                                          const char *path,
                                          hetero_kernel **kernel);

/// An input or an output of a kernel. Only Hetero makes these.
typedef struct hetero_parameter {
  hetero_type type;
  int32_t is_scalar;
  size_t rank;
  const int64_t *sizes; ///< -1 where the size comes with a launch.
} hetero_parameter;

/// Only Hetero makes these.
typedef struct hetero_signature {
  size_t input_count;
  const hetero_parameter *const *inputs;
  size_t output_count;
  const hetero_parameter *const *outputs;
} hetero_signature;

/// `*signature` lives as long as the handle.
HETERO_API hetero_status hetero_kernel_describe(
    const hetero_kernel *kernel, const hetero_signature **signature);

enum {
  HETERO_INPUT_TENSOR = 0,
  HETERO_INPUT_REAL = 1,
  HETERO_INPUT_INTEGER = 2
};

/// `{.as.tensor = a}`, or `{HETERO_INPUT_REAL, .as.real = 0.5}`.
typedef struct hetero_input {
  int32_t kind;
  union {
    const hetero_tensor *tensor;
    double real;
    int64_t integer;
  } as;
} hetero_input;

/// Gives the sizes that an output must have in a launch with these inputs.
/// `sizes` has room for `rank` values, which must be the output's rank.
HETERO_API hetero_status hetero_kernel_output_sizes(
    const hetero_kernel *kernel, size_t output, const hetero_input *inputs,
    size_t input_count, size_t rank, int64_t *sizes);

// Running ---------------------------------------------------------------------

HETERO_API hetero_status hetero_queue_create(const hetero_device *device,
                                             hetero_queue **queue);
/// Uses the caller's `CUstream`, which must outlive the queue. Null is the
/// default stream.
HETERO_API hetero_status hetero_queue_wrap(const hetero_device *device,
                                           void *stream, hetero_queue **queue);

/// Returns before the work is done. `done` may be null.
HETERO_API hetero_status hetero_launch(
    const hetero_queue *queue, const hetero_kernel *kernel,
    const hetero_input *inputs, size_t input_count,
    hetero_tensor *const *outputs, size_t output_count, hetero_event **done);

/// These wait for one launch, or for all of a queue's, and give its error.
HETERO_API hetero_status hetero_event_wait(const hetero_event *event);
HETERO_API hetero_status hetero_queue_finish(const hetero_queue *queue);

// Each handle is released once. Releasing null does nothing. ------------------

HETERO_API void hetero_device_release(hetero_device *device);
HETERO_API void hetero_queue_release(hetero_queue *queue);
HETERO_API void hetero_event_release(hetero_event *event);
HETERO_API void hetero_buffer_release(hetero_buffer *buffer);
HETERO_API void hetero_tensor_release(hetero_tensor *tensor);
HETERO_API void hetero_kernel_release(hetero_kernel *kernel);

// NOLINTEND(modernize-*)
#ifdef __cplusplus
}
#endif

#endif // HETERO_C_API_H
