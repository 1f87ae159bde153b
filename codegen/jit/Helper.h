// What the two sides of Isolate.h say to each other. Both run the same file.
//
//   helper:  its `Library::Identity`
//   caller:  a `Request`, and the arguments
//   helper:  an `Ending`; after `Threw` the error's code; and the results

#ifndef HETERO_CODEGEN_JIT_HELPER_H
#define HETERO_CODEGEN_JIT_HELPER_H

#include "codegen/jit/Isolate.h"

#include <array>

/// Where the loader enters the library when it runs it as a program.
extern "C" [[noreturn]] void heteroHelperEntry();

namespace hetero::codegen {

/// The file that this code was loaded from.
struct Library {
  /// Tells it from a file that has since taken its place.
  using Identity = std::array<int64_t, 4>;

  /// Empty if the file is no helper: this code may be linked into a program.
  std::string path;
  Identity identity = {};
};
const Library &thisLibrary();

/// Whether this process is a helper.
bool isHelper();

struct Request {
  intptr_t job; ///< Its distance from `heteroHelperEntry`.
  int64_t seconds;
};

/// However busy the machine, a job gets its processor time within this.
inline int64_t wallSeconds(int64_t seconds) { return 30 * seconds; }

/// One end of a socket. Each method returns false if the other has gone.
class Channel {
public:
  explicit Channel(int socket) : socket(socket) {}

  template <typename T>
  bool send(const T &value) const {
    return sendBytes(&value, sizeof(value));
  }
  template <typename T>
  bool receive(T &value) const {
    return receiveBytes(&value, sizeof(value));
  }
  bool sendStrings(llvm::ArrayRef<llvm::StringRef> strings) const;
  bool receiveStrings(std::vector<std::string> &strings) const;

private:
  bool sendBytes(const void *data, size_t size) const;
  bool receiveBytes(void *data, size_t size) const;

  int socket;
};

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_HELPER_H
