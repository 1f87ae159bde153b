// `hetero cache`

#include "compiler/cache/PrivateFolder.h"
#include "compiler/cache/Store.h"
#include "explore/support/Text.h"
#include "tools/hetero/Commands.h"

#include <filesystem>
#include <iomanip>
#include <iostream>

using namespace hetero::explore;

namespace hetero::tool {

namespace fs = std::filesystem;

static std::string describeBytes(std::uint64_t bytes) {
  if (bytes < 1024)
    return counted(bytes, "byte");
  std::string_view units = "KMG";
  double amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024 && units.size() > 1; units.remove_prefix(1))
    amount /= 1024;
  return concat(std::fixed, std::setprecision(1), amount, " ", units[0], "iB");
}

static std::string describe(const cache::Store::Usage &usage) {
  return concat(counted(usage.entries, "kernel"), ", ",
                describeBytes(usage.bytes));
}

static std::size_t countRecords(const fs::path &folder) {
  std::size_t count = 0;
  std::error_code ignored;
  for (const auto &device : fs::directory_iterator(folder, ignored))
    for (const auto &file : fs::directory_iterator(device, ignored))
      count += file.path().extension() == ".json" ? 1 : 0;
  return count;
}

static void show(const cache::Store &store) {
  cache::Store::Usage usage = store.usage();
  std::string records = cache::pathInCache("tuning");
  std::cout << "kernel cache: " << store.folder << "\n  " << describe(usage)
            << "\n  limit: "
            << (store.maxBytes == 0 ? "0, so the cache is off"
                                    : describeBytes(store.maxBytes))
            << "\ntuning records: " << records << "\n  "
            << counted(countRecords(records), "record") << '\n';
}

static void clear(const cache::Store &store) {
  cache::Store::Usage removed = store.clear();
  std::cout << "removed " << describe(removed) << ", from " << store.folder
            << '\n';
}

int cacheCommand(const Options &options) {
  cache::Store store = cache::Store::fromEnvironment();
  try {
    options.clear ? clear(store) : show(store);
  } catch (const std::runtime_error &error) {
    fail("cannot ", options.clear ? "clear " : "use ", store.folder, ": ",
         error.what());
  }
  return 0;
}

} // namespace hetero::tool
