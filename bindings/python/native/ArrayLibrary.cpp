#include "ArrayLibrary.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace hetero::python {

static const DLPackExchangeAPI *exchangeApiOf(nb::handle type) {
  constexpr const char *name = "dlpack_exchange_api";
  nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), name))
    return nullptr;
  const auto *header = static_cast<const DLPackExchangeAPIHeader *>(
      PyCapsule_GetPointer(capsule.ptr(), name));
  while (header && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  const auto *api = reinterpret_cast<const DLPackExchangeAPI *>(header);
  return api && api->dltensor_from_py_object_no_sync ? api : nullptr;
}

ArrayLibrary::ArrayLibrary(nb::handle adapter,
                           const DLPackExchangeAPI *exchange)
    : empty(adapter.attr("empty")), scratch(adapter.attr("scratch")),
      adopt(adapter.attr("adopt")), markWritten(adapter.attr("mark_written")),
      isConjugated(adapter.attr("is_conjugated")), exchange(exchange),
      exporter(adapter.attr("export")), stream(adapter.attr("stream")),
      checkContext(adapter.attr("check_context")) {
  for (nb::handle doubt : adapter.attr("doubts"))
    doubts.push_back(nb::borrow(doubt));
  for (nb::handle query : adapter.attr("storage_queries"))
    storageQueries.push_back(nb::borrow(query));
}

const ArrayLibrary *ArrayLibrary::ofType(nb::handle type) {
  static auto &known =
      *new std::unordered_map<PyObject *, std::optional<ArrayLibrary>>;
  if (auto found = known.find(type.ptr()); found != known.end())
    return found->second ? &*found->second : nullptr;
  const DLPackExchangeAPI *exchange = exchangeApiOf(type);
  nb::object adapter = nb::module_::import_("hetero._libraries")
                           .attr("library_of")(type, exchange != nullptr);
  std::optional<ArrayLibrary> library;
  if (!adapter.is_none())
    library.emplace(ArrayLibrary(adapter, exchange));
  // The reference keeps another type from getting this address.
  auto &stored = known.emplace(type.inc_ref().ptr(), library).first->second;
  return stored ? &*stored : nullptr;
}

const ArrayLibrary &ArrayLibrary::of(nb::handle array, std::string_view name) {
  const ArrayLibrary *library = ofType(array.type());
  if (!library)
    refuseType(name, " must be a plain array that supports DLPack, not ",
               nb::inst_name(array).c_str());
  return *library;
}

const ArrayLibrary &ArrayLibrary::numpy() {
  return *ofType(nb::module_::import_("numpy").attr("ndarray"));
}

nb::object ArrayLibrary::exportArray(nb::handle array, Context &context) const {
  if (!checkContext.is_none() && !checkContext.is(context.checkedBy))
    context = {checkContext, !checkContext().is(Py_False)};
  auto holds = [&](const nb::object &doubt) {
    return !doubt(array).is(Py_False);
  };
  if (doubts.empty() || context.doubtsAll || std::ranges::any_of(doubts, holds))
    return exporter(array);
  return nb::borrow(array);
}

void ArrayLibrary::checkNumber(nb::handle array, Context &context) const {
  if (!checkContext.is_none())
    static_cast<void>(exportArray(array, context));
}

std::optional<ArrayLibrary::Storage>
ArrayLibrary::storageOf(nb::handle array) const {
  if (storageQueries.empty())
    return std::nullopt;
  const nb::object &storage = storageQueries[0], &bytes = storageQueries[1],
                   &offset = storageQueries[2];
  return Storage{nb::cast<std::int64_t>(bytes(storage(array))),
                 nb::cast<std::int64_t>(offset(array))};
}

void *ArrayLibrary::currentStream(int gpu) const {
  if (!exchange)
    return std::bit_cast<void *>(nb::cast<std::uintptr_t>(stream(gpu)));
  void *handle = nullptr;
  if (exchange->current_work_stream(kDLCUDA, gpu, &handle) != 0)
    throw nb::python_error();
  return handle;
}

} // namespace hetero::python
