// The part of DLPack's binary interface (version 1.3) that a reader needs.
// Debian's dlpack.h is 0.6, which has no versions and no exchange functions.

#ifndef HETERO_PYTHON_DLPACK_H
#define HETERO_PYTHON_DLPACK_H

#include <cstdint>

namespace hetero::python::dlpack {

inline constexpr std::uint32_t kMajorVersion = 1;

struct Version {
  std::uint32_t major, minor;
};

enum class DeviceType : std::int32_t {
  Cpu = 1,
  Cuda = 2,
  CudaHost = 3,
  CudaManaged = 13,
};

enum class TypeCode : std::uint8_t {
  Int = 0,
  UInt = 1,
  Float = 2,
  Bfloat = 4,
  E4M3 = 10,
  E5M2 = 12,
};

struct DataType {
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes = 1;

  bool operator==(const DataType &) const = default;
};

/// `DLTensor`, which is also how a capsule named `dltensor` begins.
struct Tensor {
  void *data;
  DeviceType deviceType;
  std::int32_t deviceId;
  std::int32_t rank;
  DataType type;
  std::int64_t *sizes;
  std::int64_t *strides; ///< In elements; null for dense and row-major.
  std::uint64_t byteOffset;
};

/// What a capsule named `dltensor_versioned` holds.
struct VersionedTensor {
  static constexpr std::uint64_t kReadOnly = 1, kIsCopy = 2;

  Version version;
  void *context;
  void (*deleter)(VersionedTensor *);
  std::uint64_t flags;
  Tensor tensor;
};

/// The table in a type's `__dlpack_c_exchange_api__`. Its functions return 0,
/// or else set a Python exception.
struct ExchangeApi {
  Version version;
  const ExchangeApi *previous; ///< The table of an older version, or null.
  void *allocate, *exportOwning, *import;
  /// Optional. The sizes and strides last until Python code runs again.
  int (*view)(void *object, Tensor *tensor);
  int (*currentStream)(DeviceType type, std::int32_t deviceId, void **stream);
};

} // namespace hetero::python::dlpack

#endif // HETERO_PYTHON_DLPACK_H
