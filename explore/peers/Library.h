// A shared library that Hetero can do without, such as a peer's.

#ifndef HETERO_EXPLORE_PEERS_LIBRARY_H
#define HETERO_EXPLORE_PEERS_LIBRARY_H

#include <string>
#include <vector>

namespace hetero::explore {

/// It stays loaded, since such libraries leave threads and exit handlers.
class PeerLibrary {
public:
  /// Opens the file that the environment variable (if any) names, or else the
  /// first of `names` that loads. A name with a slash may hold wildcards.
  PeerLibrary(const char *variable, const std::vector<std::string> &names);

  /// Converts to any type of function pointer.
  struct Symbol {
    void *address;

    template <typename Function>
    operator Function *() const {
      return reinterpret_cast<Function *>(address);
    }
  };
  Symbol operator[](const std::string &name) const;

private:
  void *handle = nullptr;
  std::string path;
};

} // namespace hetero::explore

#endif // HETERO_EXPLORE_PEERS_LIBRARY_H
