// The kernel cache's files: one for each key, up to a limit on their size.
// See docs/cache.md.

#ifndef HETERO_COMPILER_CACHE_STORE_H
#define HETERO_COMPILER_CACHE_STORE_H

#include "hetero/Export.h"

#include <cstdint>
#include <optional>
#include <string>

namespace hetero::cache {

/// Any number of threads and processes may use one folder, with no locks. A key
/// is 64 hexadecimal digits. A failure is a `std::runtime_error`, as with
/// `PrivateFolder`.
struct HETERO_API Store {
  /// Each new entry has the folder listed, which must stay quick.
  static constexpr std::size_t kMaxEntries = 8192;

  std::string folder;
  std::uint64_t maxBytes = 0; ///< 0 turns the cache off.

  /// As `HETERO_CACHE_DIR` and `HETERO_CACHE_SIZE` have it.
  static Store fromEnvironment();

  [[nodiscard]] std::string pathOf(const std::string &key) const;

  /// Makes the folder. Throws, with its path, if it cannot be made or trusted.
  void prepare() const;
  /// An entry that is found counts as used.
  [[nodiscard]] std::optional<std::string> find(const std::string &key) const;
  /// Evicts the entries that were used longest ago. One that would not fit by
  /// itself is not added.
  void add(const std::string &key, std::string_view bytes) const;

  struct Usage {
    std::size_t entries = 0;
    std::uint64_t bytes = 0;
  };
  [[nodiscard]] Usage usage() const;
  /// Removes the entries and their drafts, and says how much that was.
  [[nodiscard]] Usage clear() const;
};

} // namespace hetero::cache

#endif // HETERO_COMPILER_CACHE_STORE_H
