// Keeps the compiler's static and thread-local objects for as long as anyone
// may compile.
//
// LLVM and MLIR have hundreds. Destroying them in the usual order would crash a
// thread that compiles while another exits, and the program's own object whose
// destructor launches a kernel. The library is linked with --wrap, so their
// destructors are registered here and not with the C++ runtime.

#include <new>
#include <pthread.h>

namespace {

using Destructor = void (*)(void *);

struct Registered {
  Destructor destroy;
  void *object;
  Registered *older;
};

void destroyAll(void *newest) {
  for (auto *entry = static_cast<Registered *>(newest); entry;) {
    entry->destroy(entry->object);
    Registered *older = entry->older;
    delete entry;
    entry = older;
  }
}

} // namespace

/// Static objects are never destroyed.
extern "C" [[gnu::visibility("hidden")]] int
__wrap___cxa_atexit(Destructor, void *, void *) {
  return 0;
}

/// A key's destructor runs when a thread ends, after those of all thread-local
/// objects, and not in `exit`.
extern "C" [[gnu::visibility("hidden")]] int
__wrap___cxa_thread_atexit(Destructor destroy, void *object, void *) {
  static pthread_key_t key;
  static const int error = pthread_key_create(&key, destroyAll);
  if (error != 0)
    return error;
  auto *older = static_cast<Registered *>(pthread_getspecific(key));
  auto *entry = new (std::nothrow) Registered{destroy, object, older};
  return entry ? pthread_setspecific(key, entry) : -1;
}
