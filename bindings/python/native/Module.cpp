// `hetero._native`. Its arguments go by position; `hetero/__init__.py` gives
// them names, defaults and documentation.

#include "Attention.h"
#include "Devices.h"
#include "Interpreter.h"
#include "JitFunction.h"
#include "Matmul.h"
#include "QuantizedWeights.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace hetero::python {
namespace {

const char *exceptionFor(Error::Code code) {
  switch (code) {
  case Error::Code::InvalidArgument:
    return "ArgumentError";
  case Error::Code::InvalidProgram:
    return "ProgramError";
  case Error::Code::DeviceNotFound:
  case Error::Code::Unsupported:
  case Error::Code::Driver:
  case Error::Code::DeviceLost:
    return "DeviceError";
  case Error::Code::OutOfMemory:
    return "OutOfMemoryError";
  default:
    return "Error";
  }
}

void translate(const std::exception_ptr &exception, void *errors) {
  try {
    std::rethrow_exception(exception);
  } catch (const KeyboardInterrupt &) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Error &error) {
    nb::object kind = nb::handle(static_cast<PyObject *>(errors))
                          .attr(exceptionFor(error.code()));
    // A message may quote a source that is no UTF-8; this replaces such bytes.
    PyErr_Format(kind.ptr(), "%s", error.what());
  }
}

nb::list describeDevices() {
  using Kind = DeviceInfo::Kind;
  nb::list descriptions;
  for (const Device &device : allDevices()) {
    const DeviceInfo &info = device.info();
    nb::dict fields;
    fields["name"] = info.name;
    fields["model"] = info.model;
    fields["kind"] = info.kind == Kind::Gpu   ? "gpu"
                     : info.kind == Kind::Cpu ? "cpu"
                                              : "other";
    fields["driver"] = info.driver;
    fields["target"] = info.target;
    fields["compute_units"] = info.computeUnits;
    fields["memory_bytes"] = info.memoryBytes;
    fields["problem"] = info.problem;
    fields["remedy"] = info.remedy;
    fields["hardware"] = info.hardware;
    descriptions.append(fields);
  }
  return descriptions;
}

} // namespace
} // namespace hetero::python

NB_MODULE(_native, module) {
  using namespace hetero::python;
  using nb::arg;

  // A daemon thread may rightly hold a kernel when the interpreter exits.
  nb::set_leak_warnings(false);
  watchInterpreter();
  nb::register_exception_translator(
      translate, nb::module_::import_("hetero._errors").release().ptr());

  module.attr("version") = HETERO_PYTHON_VERSION;
  module.def("devices", describeDevices);
  module.def("attention", attention, arg("q").none(), arg("k").none(),
             arg("v").none(), arg("causal"), arg("scale").none(),
             arg("mask").none(), arg("device").none());
  module.def("matmul", matmul, arg("a").none(), arg("b").none(),
             arg("ends").none(), arg("bias").none(), arg("activation").none(),
             arg("residual").none(), arg("gate").none(), arg("scale_a").none(),
             arg("scale_b").none(), arg("out").none(), arg("dtype").none(),
             arg("precision"), arg("device").none());
  module.def("pack_weights", packWeights, arg("source"), arg("arrays"),
             arg("format"), arg("group"), arg("flag"), arg("dtype"),
             arg("device").none());
  nb::class_<QuantizedWeights>(module, "Weights")
      .def(nb::init<std::string_view, std::int64_t, std::int64_t, std::int64_t,
                    std::string_view, const nb::tuple &>(),
           arg("format"), arg("rows"), arg("columns"), arg("group"),
           arg("dtype"), arg("arrays"))
      .def("_dequantize", &QuantizedWeights::dequantize, arg("device").none());
  nb::class_<JitFunction>(module, "Program")
      .def(nb::init<const nb::bytes &, const nb::bytes &, const std::string &,
                    const std::string &, std::optional<std::string>>(),
           arg("source"), arg("path"), arg("entry"), arg("schedule"),
           arg("device").none())
      .def(nb::init<const nb::bytes &, std::optional<std::string>>(),
           arg("artifact"), arg("device").none())
      .def("call", &JitFunction::call, arg("arguments"), arg("outs"))
      .def("outputs", &JitFunction::describeOutputs)
      .def("schedule", &JitFunction::schedule, arg("arguments"))
      .def("signature", &JitFunction::signature)
      .def("source", &JitFunction::source);
}
