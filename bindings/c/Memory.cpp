#include "bindings/c/Boundary.h"

using namespace hetero;
using namespace hetero::capi;

namespace {

Extents sizesFrom(const int64_t *sizes, size_t rank) {
  return arrayOf(sizes, rank, "sizes");
}

Extents stridesFrom(const int64_t *strides, size_t rank) {
  return std::span(strides, strides ? rank : 0);
}

} // namespace

hetero_status hetero_buffer_create(const hetero_device *device, size_t bytes,
                                   hetero_buffer **buffer) {
  return create(__func__, buffer,
                [&] { return Buffer(unwrap(device, "device"), bytes); });
}

hetero_status hetero_buffer_wrap(const hetero_device *device, void *memory,
                                 size_t bytes, hetero_buffer **buffer) {
  return create(__func__, buffer, [&] {
    return Buffer::wrap(unwrap(device, "device"), memory, bytes);
  });
}

hetero_status hetero_tensor_borrow(void *data, hetero_type type, size_t rank,
                                   const int64_t *sizes, const int64_t *strides,
                                   hetero_tensor **tensor) {
  return create(__func__, tensor, [&] {
    return Tensor(data, elementTypeFrom(type), sizesFrom(sizes, rank),
                  stridesFrom(strides, rank));
  });
}

hetero_status hetero_tensor_borrow_const(const void *data, hetero_type type,
                                         size_t rank, const int64_t *sizes,
                                         const int64_t *strides,
                                         hetero_tensor **tensor) {
  return create(__func__, tensor, [&] {
    return Tensor(data, elementTypeFrom(type), sizesFrom(sizes, rank),
                  stridesFrom(strides, rank));
  });
}

hetero_status hetero_tensor_in_buffer(const hetero_buffer *buffer,
                                      int64_t offset, hetero_type type,
                                      size_t rank, const int64_t *sizes,
                                      const int64_t *strides,
                                      hetero_tensor **tensor) {
  return create(__func__, tensor, [&] {
    return Tensor(unwrap(buffer, "buffer"), elementTypeFrom(type),
                  sizesFrom(sizes, rank), stridesFrom(strides, rank), offset);
  });
}

hetero_status hetero_tensor_create(hetero_type type, size_t rank,
                                   const int64_t *sizes,
                                   hetero_tensor **tensor) {
  return create(__func__, tensor, [&] {
    return Tensor(elementTypeFrom(type), sizesFrom(sizes, rank));
  });
}

hetero_status hetero_tensor_read(const hetero_tensor *tensor, void *to,
                                 size_t bytes) {
  return guarded(__func__, [&] { unwrap(tensor, "tensor").read(to, bytes); });
}

hetero_status hetero_tensor_write(const hetero_tensor *tensor, const void *from,
                                  size_t bytes) {
  return guarded(__func__,
                 [&] { unwrap(tensor, "tensor").write(from, bytes); });
}

void hetero_buffer_release(hetero_buffer *buffer) { delete buffer; }
void hetero_tensor_release(hetero_tensor *tensor) { delete tensor; }
