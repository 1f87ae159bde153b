// The cost model as a C function, which fit.py compiles and calls.

#include "runtime/cost/Model.h"

#include <cstring>
#include <vector>

using namespace hetero::cost;

/// `fields` has the numbers of each kernel's profile, and `runs` has rows of a
/// kernel's index and a `LaunchSizes`. Gives the nanoseconds of each run.
extern "C" void predict(const double *values, const double *fields, int kernels,
                        const double *runs, int count, double *nanoseconds) {
  Constants constants;
  std::memcpy(static_cast<void *>(&constants), values, sizeof(constants));
  auto read = [&]<typename T>(T &field) {
    if constexpr (requires { field.size(); })
      for (auto &item : field)
        item = static_cast<T::value_type>(*fields++);
    else
      field = static_cast<T>(*fields++);
  };
  std::vector<Profile> profiles(kernels);
  for (Profile &profile : profiles)
    visitFields(profile, [&](auto &...field) { (read(field), ...); });
  for (int run = 0; run < count; ++run, runs += 7) {
    Model model(profiles[static_cast<int>(runs[0])], constants);
    nanoseconds[run] =
        model.cycles({runs[1], runs[2], runs[3], runs[4], runs[5], runs[6]}) /
        kGigahertz;
  }
}
