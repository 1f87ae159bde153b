#include "ForeignArray.h"

#include <nanobind/stl/string_view.h>

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

namespace hetero::python {

static bool startsAligned(const std::byte *data, std::int64_t width) {
  return (std::bit_cast<std::intptr_t>(data) & (width - 1)) == 0;
}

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

bool ElementSpan::isEmpty() const {
  return std::ranges::find(sizes, 0) != sizes.end();
}

std::span<std::byte> ElementSpan::bytes() const {
  if (isEmpty())
    return {data, 0};
  std::int64_t low = 0, high = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    (strides[axis] < 0 ? low : high) += (sizes[axis] - 1) * strides[axis];
  return {data + low * bytesOf(type), data + high * bytesOf(type)};
}

ForeignArray::ForeignArray(nb::handle array, std::string name,
                           ArrayLibrary::Context &context, bool mayBeConjugated)
    : name(std::move(name)), object(nb::borrow(array)),
      library(&ArrayLibrary::of(array, this->name)) {
  nb::object exported = library->exportArray(array, context);
  if (exported.is(array) && library->exchange) {
    DLTensor tensor;
    if (library->exchange->dltensor_from_py_object_no_sync(array.ptr(),
                                                           &tensor) != 0)
      throw nb::python_error();
    read(tensor);
  } else if (nb::isinstance<nb::tuple>(exported)) {
    capsule = exported[0];
    ElementType named =
        typeNamed(nb::cast<std::string_view>(exported[1]), this->name);
    if (nb::isinstance<nb::capsule>(capsule))
      readCapsule();
    else
      readNumPyArray(bytesOf(named));
    type = named;
  } else {
    capsule = std::move(exported);
    readCapsule();
  }
  checkStorage();
  isConjugated = isComplex(type) && library->isConjugated(array).is(Py_True);
  if (isConjugated && !mayBeConjugated)
    refuse(this->name, " is a conjugated view; call its resolve_conj()");
}

void ForeignArray::readCapsule() {
  auto contents = [&](const char *kind) {
    return PyCapsule_IsValid(capsule.ptr(), kind)
               ? PyCapsule_GetPointer(capsule.ptr(), kind)
               : nullptr;
  };
  if (void *unversioned = contents("dltensor"))
    return read(static_cast<DLManagedTensor *>(unversioned)->dl_tensor);
  const auto *versioned =
      static_cast<DLManagedTensorVersioned *>(contents("dltensor_versioned"));
  if (!versioned || versioned->version.major != DLPACK_MAJOR_VERSION)
    refuseType("the __dlpack__ of ", name,
               " gave no fresh capsule of DLPack 0 or 1");
  isWritable = (versioned->flags & (DLPACK_FLAG_BITMASK_READ_ONLY |
                                    DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
  read(versioned->dl_tensor);
}

/// Unlike DLPack, NumPy counts strides in bytes.
void ForeignArray::readNumPyArray(int elementBytes) {
  using Axes = std::vector<std::int64_t>;
  nb::object memory = capsule.attr("__array_interface__")["data"];
  data = std::bit_cast<std::byte *>(nb::cast<std::uintptr_t>(memory[0]));
  isWritable = !nb::cast<bool>(memory[1]);
  auto shape = nb::cast<Axes>(capsule.attr("shape"));
  readSizes(shape.data(), shape.size());
  Extents byteStrides = nb::cast<Axes>(capsule.attr("strides"));
  bool hasWholeStrides =
      std::ranges::all_of(byteStrides, [&](std::int64_t stride) {
        return stride % elementBytes == 0;
      });
  strides = denseStrides(sizes);
  for (int axis = 0; axis < rank(); ++axis)
    if (hasWholeStrides || byteStrides[axis] == 0)
      strides[axis] = byteStrides[axis] / elementBytes;
  if (!isEmpty() && !hasWholeStrides)
    misaligned = Misaligned{data, byteStrides};
}

void ForeignArray::read(const DLTensor &tensor) {
  DLDeviceType device = tensor.device.device_type;
  if (device == kDLCUDA || device == kDLCUDAManaged)
    gpu = tensor.device.device_id;
  else if (device != kDLCPU && device != kDLCUDAHost)
    refuse(name, " is on DLPack's device type ", static_cast<int>(device),
           "; it must be in host or CUDA memory");

  std::optional<ElementType> known = typeOf(tensor.dtype);
  if (!known)
    refuseTypeNamed(
        nb::str(nb::getattr(object, "dtype", nb::str("unknown"))).c_str(),
        name);
  type = *known;

  readSizes(tensor.shape, tensor.ndim);
  readStrides(tensor);
  if (!tensor.data && !isEmpty())
    refuse(name, " has no memory behind it");
  data = static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
  if (std::int64_t width = tensor.dtype.bits / 8;
      gpu != kHost && !startsAligned(data, width) && !isEmpty()) {
    misaligned = Misaligned{data, strides};
    for (int axis = 0; axis < rank(); ++axis)
      misaligned->byteStrides[axis] *= width;
  }
}

void ForeignArray::readSizes(const std::int64_t *first, std::size_t axes) {
  if (axes > Extents::kMaxRank)
    refuse(name, " has ", axes, " axes; the limit is ", Extents::kMaxRank);
  sizes = std::span(first, axes);
}

/// FSDP, for one, frees a parameter's storage and keeps the views of it.
void ForeignArray::checkStorage() const {
  std::optional<ArrayLibrary::Storage> storage = library->storageOf(object);
  if (!storage || isEmpty())
    return;
  std::int64_t needed = storage->offset * bytesOf(type) + std::ssize(bytes());
  if (needed > storage->bytes)
    refuse(name, " needs ", needed, " bytes of its storage, which has ",
           storage->bytes, "; the storage has been freed or shrunk");
}

void ForeignArray::readStrides(const DLTensor &tensor) {
  strides = tensor.strides ? Extents(std::span(tensor.strides, sizes.size()))
                           : denseStrides(sizes);
  // CuPy 14.2 divides a negative stride's bytes by the width as if they were
  // unsigned. This brings the sign back, and changes no correct stride.
  int lostBits = std::countr_zero<unsigned>(bytesOf(type));
  for (int axis = 0; axis < rank(); ++axis)
    strides[axis] = strides[axis] << lostBits >> lostBits;
}

std::string ForeignArray::location() const {
  return gpu == kHost ? "host" : message("cuda:", gpu);
}

void ForeignArray::requireWritable() const {
  if (!isWritable)
    refuse(name, " is read-only");
}

} // namespace hetero::python
