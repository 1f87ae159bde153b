// The artifacts in golden/, which every release must run.

#ifndef HETERO_TEST_RUNTIME_ARTIFACT_GOLDEN_H
#define HETERO_TEST_RUNTIME_ARTIFACT_GOLDEN_H

#include <fstream>
#include <sstream>

namespace hetero::test {

inline std::string goldenPath(const std::string &name) {
  return HETERO_GOLDEN_DIR "/" + name;
}

inline std::string readGolden(const std::string &name) {
  std::ostringstream bytes;
  bytes << std::ifstream(goldenPath(name), std::ios::binary).rdbuf();
  return bytes.str();
}

} // namespace hetero::test

#endif // HETERO_TEST_RUNTIME_ARTIFACT_GOLDEN_H
