#include "Library.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace hetero::python {

static const dlpack::ExchangeApi *exchangeApiOf(nb::handle type) {
  constexpr const char *name = "dlpack_exchange_api";
  nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), name))
    return nullptr;
  const auto *api = static_cast<const dlpack::ExchangeApi *>(
      PyCapsule_GetPointer(capsule.ptr(), name));
  while (api && api->version.major != dlpack::kMajorVersion)
    api = api->previous;
  return api && api->view ? api : nullptr;
}

Library::Library(nb::handle adapter, const dlpack::ExchangeApi *exchange)
    : empty(adapter.attr("empty")), scratch(adapter.attr("scratch")),
      adopt(adapter.attr("adopt")), markWritten(adapter.attr("mark_written")),
      exchange(exchange), exporter(adapter.attr("export")),
      stream(adapter.attr("stream")) {
  if (nb::object functions = adapter.attr("doubts"); !functions.is_none())
    for (nb::handle doubt : functions)
      doubts.push_back(nb::borrow(doubt));
}

const Library *Library::ofType(nb::handle type) {
  static auto &known = *new std::unordered_map<PyObject *, Library>;
  if (auto found = known.find(type.ptr()); found != known.end())
    return &found->second;
  const dlpack::ExchangeApi *exchange = exchangeApiOf(type);
  nb::object adapter = nb::module_::import_("hetero._libraries")
                           .attr("library_of")(type, exchange != nullptr);
  if (adapter.is_none())
    return nullptr;
  // The reference keeps another type from getting this address.
  return &known.emplace(type.inc_ref().ptr(), Library(adapter, exchange))
              .first->second;
}

const Library &Library::of(nb::handle array, std::string_view name) {
  const Library *library = ofType(array.type());
  if (!library)
    refuseType(name, " must be a plain array that supports DLPack, not ",
               nb::inst_name(array).c_str());
  return *library;
}

const Library &Library::numpy() {
  return *ofType(nb::module_::import_("numpy").attr("ndarray"));
}

nb::object Library::exportArray(nb::handle array) const {
  auto holds = [&](const nb::object &doubt) {
    return !doubt(array).is(Py_False);
  };
  if (doubts.empty() || std::ranges::any_of(doubts, holds))
    return exporter(array);
  return nb::borrow(array);
}

void *Library::currentStream(int gpu) const {
  if (!exchange)
    return std::bit_cast<void *>(nb::cast<std::uintptr_t>(stream(gpu)));
  void *handle = nullptr;
  if (exchange->currentStream(dlpack::DeviceType::Cuda, gpu, &handle) != 0)
    throw nb::python_error();
  return handle;
}

} // namespace hetero::python
