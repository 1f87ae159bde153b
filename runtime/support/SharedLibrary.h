// Loading a driver at run time, so that one binary starts with or without it.

#ifndef HETERO_RUNTIME_SUPPORT_SHAREDLIBRARY_H
#define HETERO_RUNTIME_SUPPORT_SHAREDLIBRARY_H

#include "runtime/support/Errors.h"

#include <dlfcn.h>

namespace hetero::runtime {

/// Never unloaded: drivers leave threads and exit handlers behind.
class SharedLibrary {
public:
  /// `needed` is the oldest driver that has all required symbols.
  SharedLibrary(const char *name, const char *needed)
      : name(name), needed(needed),
        handle(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (!handle)
      fail(Error::Code::DeviceNotFound, dlerror());
  }

  /// Leaves null where there is no such symbol.
  template <typename Function>
  void find(const char *symbol, Function *&function) const {
    function = reinterpret_cast<Function *>(dlsym(handle, symbol));
  }

  template <typename Function>
  void require(const char *symbol, Function *&function) const {
    find(symbol, function);
    if (!function)
      fail(Error::Code::DeviceNotFound, name, " lacks ", symbol, "; install ",
           needed, " or later");
  }

private:
  const char *name, *needed;
  void *handle;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_SHAREDLIBRARY_H
