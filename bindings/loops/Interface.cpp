// The one function that programs built by hetero-cc call. They find it with
// `dlopen`, so they link like any other, and also run where Hetero is missing.

#include "bindings/loops/NestSite.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

using namespace hetero::loops;

static void explain(const NestSite &site, const char *reason) {
  static const bool isVerbose = [] {
    const char *value = std::getenv("HETERO_CC_VERBOSE");
    return value && std::string_view(value) == "1";
  }();
  if (isVerbose)
    std::fprintf(stderr, "hetero-cc: %s: the loop runs: %s\n",
                 site.plan.place.c_str(), reason);
}

/// Gives 1 if a kernel has done the work of the nest that `plan` describes, and
/// 0 if the original loop must. `state` starts as null, and is kept for the
/// nest's next call. `roots` are the values of the variables that it names.
extern "C" [[gnu::visibility("default")]] int
hetero_loops_run(std::atomic<NestSite *> *state, const char *plan,
                 const void *roots) noexcept {
  int programsErrno = errno;
  NestSite *site = nullptr;
  bool isDone = false;
  try {
    site = &makeOnce(*state, [&] {
      // A plan with no work is always left to the loop.
      return std::make_unique<NestSite>(decode(plan).value_or(Plan{}));
    });
    const char *reason = site->run(roots);
    isDone = !reason;
    if (reason)
      explain(*site, reason);
  } catch (const std::exception &error) {
    if (site)
      explain(*site, error.what());
  }
  errno = programsErrno;
  return isDone;
}
