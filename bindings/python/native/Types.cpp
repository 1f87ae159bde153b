#include "Types.h"

#include <algorithm>

namespace hetero::python {
namespace {

struct TypeInfo {
  ElementType type;
  const char *name;
  DLDataTypeCode code;
  int bits;
};

/// In the order of `ElementType`.
constexpr TypeInfo kTypes[] = {
    {ElementType::F64, "float64", kDLFloat, 64},
    {ElementType::F32, "float32", kDLFloat, 32},
    {ElementType::F16, "float16", kDLFloat, 16},
    {ElementType::BF16, "bfloat16", kDLBfloat, 16},
    {ElementType::E4M3, "float8_e4m3fn", kDLFloat8_e4m3fn, 8},
    {ElementType::E5M2, "float8_e5m2", kDLFloat8_e5m2, 8},
    {ElementType::I8, "int8", kDLInt, 8},
    {ElementType::U8, "uint8", kDLUInt, 8},
    {ElementType::I16, "int16", kDLInt, 16},
    {ElementType::I32, "int32", kDLInt, 32},
    {ElementType::I64, "int64", kDLInt, 64},
    {ElementType::U16, "uint16", kDLUInt, 16},
    {ElementType::U32, "uint32", kDLUInt, 32},
    {ElementType::U64, "uint64", kDLUInt, 64},
    {ElementType::Bool, "bool", kDLBool, 8},
    // One to a byte, as ml_dtypes has it. DLPack sees only int8.
    {ElementType::I4, "int4", kDLInt, 8},
    {ElementType::C64, "complex64", kDLComplex, 64},
    {ElementType::C128, "complex128", kDLComplex, 128},
};

const TypeInfo &infoOf(ElementType type) {
  return kTypes[static_cast<std::size_t>(type)];
}

} // namespace

const char *nameOf(ElementType type) { return infoOf(type).name; }

nb::handle pythonNameOf(ElementType type) {
  static std::array<PyObject *, std::size(kTypes)> names{};
  PyObject *&name = names[&infoOf(type) - kTypes];
  if (!name && !(name = PyUnicode_InternFromString(nameOf(type))))
    throw nb::python_error();
  return name;
}

int bytesOf(ElementType type) { return infoOf(type).bits / 8; }

bool isComplex(ElementType type) { return infoOf(type).code == kDLComplex; }

bool isUnsigned(ElementType type) {
  return infoOf(type).code == kDLUInt || type == ElementType::Bool;
}

bool isInteger(ElementType type) {
  return infoOf(type).code == kDLInt || isUnsigned(type);
}

std::optional<ElementType> typeOf(DLDataType type) {
  const TypeInfo *found =
      std::ranges::find_if(kTypes, [&](const TypeInfo &info) {
        return type.code == info.code && type.bits == info.bits &&
               type.lanes == 1;
      });
  return found == std::end(kTypes) ? std::nullopt : std::optional(found->type);
}

ElementType typeNamed(std::string_view name, std::string_view owner) {
  const TypeInfo *found = std::ranges::find(kTypes, name, &TypeInfo::name);
  if (found == std::end(kTypes))
    refuseTypeNamed(name, owner);
  return found->type;
}

void refuseTypeNamed(std::string_view name, std::string_view owner) {
  std::string known;
  for (const TypeInfo &info : kTypes)
    known += message(known.empty() ? "" : ", ", info.name);
  refuseType(owner, " has dtype ", name, "; Hetero knows ", known);
}

} // namespace hetero::python
