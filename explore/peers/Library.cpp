#include "explore/peers/Library.h"

#include "explore/support/Text.h"

#include <cstdlib>

#include <dlfcn.h>
#include <glob.h>

namespace hetero::explore {

static std::vector<std::string> expand(const std::vector<std::string> &names) {
  std::vector<std::string> paths;
  for (const std::string &name : names) {
    if (name.find('/') == std::string::npos) {
      paths.push_back(name);
      continue;
    }
    glob_t found{};
    if (glob(name.c_str(), 0, nullptr, &found) == 0)
      paths.insert(paths.end(), found.gl_pathv,
                   found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  return paths;
}

PeerLibrary::PeerLibrary(const char *variable,
                         const std::vector<std::string> &names) {
  const char *chosen = variable ? std::getenv(variable) : nullptr;
  std::string reason;
  for (const std::string &name :
       chosen && *chosen ? std::vector<std::string>{chosen} : expand(names)) {
    path = name;
    handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle)
      return;
    if (reason.empty())
      reason = dlerror();
  }
  fail("cannot load a library (", reason, "); install it",
       variable ? concat(", or set ", variable, " to its path") : "");
}

PeerLibrary::Symbol PeerLibrary::operator[](const std::string &name) const {
  void *address = dlsym(handle, name.c_str());
  if (!address)
    fail(path, " has no function ", name);
  return {address};
}

} // namespace hetero::explore
