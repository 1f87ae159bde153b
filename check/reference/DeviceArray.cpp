#include "check/reference/DeviceArray.h"

#include "runtime/support/Elements.h"

namespace hetero::reference {

DeviceArray::DeviceArray(const Device &device, ElementType type, Sizes sizes,
                         int copies)
    : type(type), shape(std::move(sizes)), copies(copies),
      bytes(countElements(shape) * runtime::bytesOf(type)),
      pitch((std::max<std::size_t>(bytes, 1) + kAlignment - 1) / kAlignment *
            kAlignment),
      memory(device, pitch * copies) {}

Buffer DeviceArray::buffer(int copy) const {
  return memory.slice(offsetOf(copy), pitch);
}

Tensor DeviceArray::tensor(int copy) const {
  return {buffer(copy), type, shape};
}

void DeviceArray::write(const Queue &queue, const Array &array) const {
  if (bytes == 0)
    return;
  queue.write(buffer(), array.data(), bytes);
  for (int done = 1; done < copies; done *= 2)
    queue.copy(memory.slice(offsetOf(done), offsetOf(copies - done)),
               memory.slice(0, offsetOf(std::min(done, copies - done))));
  queue.finish();
}

void DeviceArray::poison(const Queue &queue) const {
  queue.fill(buffer(), runtime::isFloat(type) ? 0xffffffffU : 0xa5a5a5a5U);
}

Array DeviceArray::read(const Queue &queue) const {
  Array array(type, shape);
  if (bytes != 0)
    queue.read(buffer(), array.data(), bytes).wait();
  return array;
}

} // namespace hetero::reference
