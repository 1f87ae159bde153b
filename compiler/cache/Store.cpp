// There is no index that could be lost or fought over: an entry's name is its
// key, and the time of its file is that of its last use.

#include "compiler/cache/Store.h"

#include "compiler/cache/PrivateFolder.h"
#include "compiler/support/WriteWhole.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace hetero::cache {
namespace {

using File = PrivateFolder::File;

constexpr std::uint64_t kDefaultMaxBytes = 1 << 30;
constexpr std::size_t kKeyDigits = 64;
constexpr const char *kExtension = ".kernel";

/// Reads `500M`, `2 GiB` and the like.
std::optional<std::uint64_t> parseBytes(StringRef text) {
  std::uint64_t count = 0;
  text = text.trim();
  if (text.consumeInteger(10, count))
    return std::nullopt;
  text = text.ltrim();
  if (text.empty())
    return count;
  std::size_t unit = StringRef("kmg").find(llvm::toLower(text.front()));
  std::string rest = text.drop_front().lower();
  if (unit == StringRef::npos || !llvm::is_contained({"", "b", "ib"}, rest))
    return std::nullopt;
  return llvm::SaturatingMultiply(count, std::uint64_t{1024} << (10 * unit));
}

bool isEntry(StringRef name) {
  return name.consume_back(kExtension) && name.size() == kKeyDigits &&
         llvm::all_of(name, llvm::isHexDigit);
}

/// The entries and their drafts. Whatever else is there is somebody else's.
std::vector<File> ownFiles(const PrivateFolder &folder) {
  std::vector<File> files = folder.list();
  std::erase_if(files, [](const File &file) {
    return !isEntry(file.name) && !isEntry(targetOfDraft(file.name));
  });
  return files;
}

/// Keeps the entry `name`, and as many bytes of the latest others as given.
void evict(const PrivateFolder &folder, const std::string &name,
           std::uint64_t maxBytes) {
  std::vector<File> files = ownFiles(folder);
  folder.sweep(files);
  std::erase_if(files, [&](const File &file) {
    return !isEntry(file.name) || file.name == name;
  });
  std::ranges::sort(files, std::greater(), &File::time);
  std::uint64_t bytes = 0;
  for (auto [newer, file] : llvm::enumerate(files)) {
    bytes += file.bytes;
    if (bytes > maxBytes || newer + 1 >= Store::kMaxEntries)
      folder.remove(file.name);
  }
}

void count(Store::Usage &usage, const File &file) {
  usage.entries += isEntry(file.name) ? 1 : 0;
  usage.bytes += file.bytes;
}

} // namespace

Store Store::fromEnvironment() {
  StringRef size = std::getenv("HETERO_CACHE_SIZE");
  std::optional<std::uint64_t> maxBytes =
      size.empty() ? kDefaultMaxBytes : parseBytes(size);
  if (!maxBytes)
    throw std::runtime_error(
        "HETERO_CACHE_SIZE is '" + size.str() +
        "'; it must be a whole number of bytes, or of K, M or G, such as 500M");
  Store store{pathInCache("kernels"), *maxBytes};
  if (store.folder.empty() && store.maxBytes != 0)
    throw std::runtime_error("there is no home folder; set HETERO_CACHE_DIR");
  return store;
}

std::string Store::pathOf(const std::string &key) const {
  return folder + "/" + key + kExtension;
}

void Store::prepare() const {
  try {
    PrivateFolder::create(folder);
  } catch (const std::runtime_error &error) {
    throw std::runtime_error(folder + ": " + error.what());
  }
}

std::optional<std::string> Store::find(const std::string &key) const {
  std::optional<PrivateFolder> opened = PrivateFolder::open(folder);
  if (!opened)
    return std::nullopt;
  std::optional<std::string> bytes = opened->read(key + kExtension, maxBytes);
  if (bytes)
    opened->touch(key + kExtension);
  return bytes;
}

void Store::add(const std::string &key, std::string_view bytes) const {
  PrivateFolder opened = PrivateFolder::create(folder);
  if (bytes.size() > maxBytes) {
    evict(opened, "", maxBytes); // The limit may be lower than it was.
    return;
  }
  std::string name = key + kExtension;
  // An entry has a checksum, so one that a power cut spoils is only a miss.
  opened.write(name, bytes, PrivateFolder::Durability::Disposable);
  // After writing, so that the last of several writers sees all that they add.
  evict(opened, name, maxBytes - bytes.size());
}

Store::Usage Store::usage() const {
  Usage usage;
  if (std::optional<PrivateFolder> opened = PrivateFolder::open(folder))
    for (const File &file : ownFiles(*opened))
      count(usage, file);
  return usage;
}

Store::Usage Store::clear() const {
  Usage removed;
  if (std::optional<PrivateFolder> opened = PrivateFolder::open(folder))
    for (const File &file : ownFiles(*opened))
      if (opened->remove(file.name))
        count(removed, file);
  return removed;
}

} // namespace hetero::cache
