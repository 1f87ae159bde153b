#include "Types.h"

#include <algorithm>

namespace hetero::python {
namespace {

using dlpack::TypeCode;

struct TypeInfo {
  ElementType type;
  const char *name;
  dlpack::DataType dlpack;
};

constexpr TypeInfo kTypes[] = {
    {ElementType::F64, "float64", {TypeCode::Float, 64}},
    {ElementType::F32, "float32", {TypeCode::Float, 32}},
    {ElementType::F16, "float16", {TypeCode::Float, 16}},
    {ElementType::BF16, "bfloat16", {TypeCode::Bfloat, 16}},
    {ElementType::E4M3, "float8_e4m3fn", {TypeCode::E4M3, 8}},
    {ElementType::E5M2, "float8_e5m2", {TypeCode::E5M2, 8}},
    {ElementType::I8, "int8", {TypeCode::Int, 8}},
    {ElementType::U8, "uint8", {TypeCode::UInt, 8}},
    {ElementType::I16, "int16", {TypeCode::Int, 16}},
    {ElementType::I32, "int32", {TypeCode::Int, 32}},
    {ElementType::I64, "int64", {TypeCode::Int, 64}},
};

const TypeInfo &infoOf(ElementType type) {
  return *std::ranges::find(kTypes, type, &TypeInfo::type);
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

int bytesOf(ElementType type) { return infoOf(type).dlpack.bits / 8; }

bool isFloat(ElementType type) {
  TypeCode code = infoOf(type).dlpack.code;
  return code != TypeCode::Int && code != TypeCode::UInt;
}

std::optional<ElementType> typeOf(dlpack::DataType type) {
  const TypeInfo *found = std::ranges::find(kTypes, type, &TypeInfo::dlpack);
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
