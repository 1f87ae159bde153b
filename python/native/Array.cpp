#include "Array.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <bit>

namespace hetero::python {

Extents extentsOfRank(std::size_t rank) {
  static constexpr std::array<std::int64_t, Extents::kMaxRank> zeros{};
  return {std::span(zeros).first(rank)};
}

Extents denseStrides(const Extents &sizes) {
  Extents strides = sizes;
  std::uint64_t dense = 1; // It wraps only for sizes that no memory has.
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    strides[axis] = static_cast<std::int64_t>(dense);
    dense *= std::max<std::int64_t>(sizes[axis], 1);
  }
  return strides;
}

bool View::isEmpty() const {
  return std::ranges::find(sizes, 0) != sizes.end();
}

std::span<std::byte> View::bytes() const {
  if (isEmpty())
    return {data, 0};
  std::int64_t low = 0, high = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    (strides[axis] < 0 ? low : high) += (sizes[axis] - 1) * strides[axis];
  return {data + low * bytesOf(type), data + high * bytesOf(type)};
}

Array::Array(nb::handle array, std::string name)
    : name(std::move(name)), object(nb::borrow(array)),
      library(&Library::of(array, this->name)) {
  nb::object exported = library->exportArray(array);
  if (exported.is(array)) {
    dlpack::Tensor tensor;
    if (library->exchange->view(array.ptr(), &tensor) != 0)
      throw nb::python_error();
    read(tensor);
  } else if (nb::isinstance<nb::tuple>(exported)) {
    capsule = exported[0];
    readCapsule();
    type = typeNamed(nb::cast<std::string_view>(exported[1]), this->name);
  } else {
    capsule = std::move(exported);
    readCapsule();
  }
}

void Array::readCapsule() {
  using dlpack::VersionedTensor;
  auto contents = [&](const char *kind) {
    return PyCapsule_IsValid(capsule.ptr(), kind)
               ? PyCapsule_GetPointer(capsule.ptr(), kind)
               : nullptr;
  };
  if (void *unversioned = contents("dltensor"))
    return read(*static_cast<dlpack::Tensor *>(unversioned));
  const auto *versioned =
      static_cast<VersionedTensor *>(contents("dltensor_versioned"));
  if (!versioned || versioned->version.major != dlpack::kMajorVersion)
    refuseType("the __dlpack__ of ", name,
               " gave no fresh capsule of DLPack 0 or 1");
  isWritable = (versioned->flags &
                (VersionedTensor::kReadOnly | VersionedTensor::kIsCopy)) == 0;
  read(versioned->tensor);
}

void Array::read(const dlpack::Tensor &tensor) {
  using enum dlpack::DeviceType;
  if (tensor.deviceType == Cuda || tensor.deviceType == CudaManaged)
    gpu = tensor.deviceId;
  else if (tensor.deviceType != Cpu && tensor.deviceType != CudaHost)
    refuse(name, " is on DLPack's device type ",
           static_cast<int>(tensor.deviceType),
           "; it must be in host or CUDA memory");

  std::optional<ElementType> known = typeOf(tensor.type);
  if (!known)
    refuseTypeNamed(
        nb::str(nb::getattr(object, "dtype", nb::str("unknown"))).c_str(),
        name);
  type = *known;

  auto axes = static_cast<std::size_t>(tensor.rank);
  if (axes > Extents::kMaxRank)
    refuse(name, " has ", axes, " axes; the limit is ", Extents::kMaxRank);
  sizes = std::span<const std::int64_t>(tensor.sizes, axes);
  readStrides(tensor);
  if (!tensor.data && !isEmpty())
    refuse(name, " has no memory behind it");
  data = static_cast<std::byte *>(tensor.data) + tensor.byteOffset;
}

void Array::readStrides(const dlpack::Tensor &tensor) {
  strides = tensor.strides ? Extents(std::span(tensor.strides, sizes.size()))
                           : denseStrides(sizes);
  // CuPy 14.2 divides a negative stride's bytes by the width as if they were
  // unsigned. This brings the sign back, and changes no correct stride.
  int lostBits = std::countr_zero<unsigned>(bytesOf(type));
  for (int axis = 0; axis < rank(); ++axis)
    strides[axis] = strides[axis] << lostBits >> lostBits;
}

std::string Array::location() const {
  return gpu == kHost ? "host" : message("cuda:", gpu);
}

void Array::requireWritable() const {
  if (!isWritable)
    refuse(name, " is read-only");
}

} // namespace hetero::python
