#include "runtime/launch/Trace.h"

#include "runtime/support/Errors.h"

#include <cstdio>
#include <cstdlib>

namespace hetero::runtime {

static const bool isTracing = [] {
  const char *value = std::getenv("HETERO_TRACE");
  return value && std::string_view(value) == "1";
}();

void traceLaunch(const Signature &signature, const Backend &device,
                 const Call &call) {
  if (!isTracing)
    return;
  std::string inputs;
  std::string outputs;
  for (std::size_t index = 0; index < call.state.views.size(); ++index) {
    std::string &list = index < signature.inputs.size() ? inputs : outputs;
    if (const View *view = call.state.views[index])
      list += (list.empty() ? "" : ", ") + view->layout().str();
  }
  // One call, so that the lines of several threads do not mix.
  std::fputs(concat("hetero: launch ", signature.name, " on ", device.info.name,
                    ": ", inputs, " -> ", outputs, "\n")
                 .c_str(),
             stderr);
}

} // namespace hetero::runtime
