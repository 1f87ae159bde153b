// What `--json` prints.

#ifndef HETERO_TOOLS_HETERO_JSON_H
#define HETERO_TOOLS_HETERO_JSON_H

#include "explore/bench/Measurement.h"
#include "hetero/Device.h"

#include <iosfwd>

namespace hetero::tool {

/// Prints each element on a line as soon as it has it, so that a run that is
/// cut short leaves what it had measured.
class JsonArray {
public:
  explicit JsonArray(std::ostream &out);
  ~JsonArray();

  void add(const DeviceInfo &device);
  void add(const explore::Measurement &measurement, const DeviceInfo &device);

private:
  void addLine(const std::string &line);

  std::ostream &out;
  bool isEmpty = true;
};

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_JSON_H
