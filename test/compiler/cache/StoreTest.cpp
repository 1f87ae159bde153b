// The cache's files: where they are, how many stay, and which are its own.

#include "compiler/cache/Store.h"
#include "test/compiler/cache/Scratch.h"

namespace hetero::test {
namespace {

using namespace std::chrono_literals;
using cache::Store;
using testing::ElementsAre;
using testing::HasSubstr;

std::string keyOf(std::size_t number) {
  std::string digits = std::to_string(number);
  return std::string(64 - digits.size(), 'a') + digits;
}

class CacheFiles : public ScratchTest {
protected:
  [[nodiscard]] std::vector<int> keysUpTo(int last) const {
    std::vector<int> kept;
    for (int number = 0; number <= last; ++number)
      if (fs::exists(store.pathOf(keyOf(number))))
        kept.push_back(number);
    return kept;
  }

  std::string plant(const std::string &name, std::chrono::seconds age) const {
    std::string path = store.folder + "/" + name;
    std::ofstream(path) << "12345";
    setAge(path, age);
    return path;
  }

  Store store{folder + "/kernels", 300};
  std::string hundred = std::string(100, 'x');
  std::string draft = keyOf(9) + ".kernel.0123456789abcdef.part";
};

TEST_F(CacheFiles, AreWhereTheEnvironmentSays) {
  EXPECT_EQ(Store::fromEnvironment().folder, folder + "/kernels");
  std::string home = std::getenv("HOME") ? std::getenv("HOME") : "/";
  setenv("HOME", "/home/me", 1);
  setenv("HETERO_CACHE_DIR", "", 1);
  for (auto [xdg, expected] : {std::pair("/xdg", "/xdg/hetero/kernels"),
                               {"relative", "/home/me/.cache/hetero/kernels"},
                               {"", "/home/me/.cache/hetero/kernels"}}) {
    setenv("XDG_CACHE_HOME", xdg, 1);
    EXPECT_EQ(Store::fromEnvironment().folder, expected);
  }
  setenv("HOME", home.c_str(), 1);
}

TEST_F(CacheFiles, HaveTheLimitThatTheEnvironmentSays) {
  auto limitOf = [](const char *text) {
    setenv("HETERO_CACHE_SIZE", text, 1);
    return Store::fromEnvironment().maxBytes;
  };
  EXPECT_EQ(limitOf(""), 1 << 30);
  EXPECT_EQ(limitOf("0"), 0);
  EXPECT_EQ(limitOf("1500"), 1500);
  EXPECT_EQ(limitOf("3k"), 3072);
  EXPECT_EQ(limitOf("500 MB"), 500 << 20);
  EXPECT_EQ(limitOf("8GiB"), std::uint64_t{8} << 30);
  EXPECT_EQ(limitOf("17179869184G"), UINT64_MAX);
  for (const char *text : {"-1", "1.5G", "G", "2X", "1Mx", "off"})
    EXPECT_THAT([&] { limitOf(text); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(text)));
}

TEST_F(CacheFiles, GoInTheOrderOfTheirLastUse) {
  for (int number : {0, 1, 2}) {
    store.add(keyOf(number), hundred);
    setAge(store.pathOf(keyOf(number)), 100s - std::chrono::seconds(number));
  }
  EXPECT_EQ(store.find(keyOf(0)), hundred);
  store.add(keyOf(3), hundred);
  EXPECT_THAT(keysUpTo(5), ElementsAre(0, 2, 3));
  store.add(keyOf(3), hundred);
  EXPECT_THAT(keysUpTo(5), ElementsAre(0, 2, 3));
  store.add(keyOf(4), std::string(301, 'x'));
  EXPECT_THAT(keysUpTo(5), ElementsAre(0, 2, 3));
  // A clock that was ahead does not keep new entries out.
  setAge(store.pathOf(keyOf(0)), -1000s);
  store.add(keyOf(5), std::string(250, 'x'));
  EXPECT_THAT(keysUpTo(5), ElementsAre(5));
  store.maxBytes = 200;
  store.add(keyOf(5), std::string(250, 'x'));
  EXPECT_THAT(keysUpTo(5), ElementsAre());
}

TEST_F(CacheFiles, AreLimitedInNumber) {
  store.maxBytes = 1 << 30;
  store.add(keyOf(0), "x");
  for (std::size_t number = 1; number < Store::kMaxEntries + 5; ++number)
    fs::create_hard_link(store.pathOf(keyOf(0)), store.pathOf(keyOf(number)));
  store.add(keyOf(99999), "x");
  EXPECT_EQ(store.usage().entries, Store::kMaxEntries);
}

TEST_F(CacheFiles, AreSweptOfAbandonedDraftsOnly) {
  store.prepare();
  std::string fresh = plant(draft, 1min);
  std::string old = plant(keyOf(8) + draft.substr(64), 1h);
  store.add(keyOf(0), hundred);
  EXPECT_TRUE(fs::exists(fresh));
  EXPECT_FALSE(fs::exists(old));
}

TEST_F(CacheFiles, AreTheOnlyOnesThatAreCountedEvictedOrCleared) {
  store.prepare();
  for (const std::string &name : {keyOf(1), std::string("my.kernel"),
                                  std::string("notes.0123456789abcdef.part")})
    plant(name, 1000h);
  fs::create_directory(store.pathOf(keyOf(2)));
  fs::create_symlink("my.kernel", store.pathOf(keyOf(3)));
  std::vector<std::string> others = namesIn(store.folder);

  store.add(keyOf(0), std::string(300, 'x'));
  plant(draft, 0s);
  for (Store::Usage usage : {store.usage(), store.clear()}) {
    EXPECT_EQ(usage.entries, 1);
    EXPECT_EQ(usage.bytes, 305);
  }
  EXPECT_EQ(namesIn(store.folder), others);
}

TEST_F(CacheFiles, ArePrivateWhateverTheUmask) {
  for (mode_t mask : {0, 0777}) {
    umask(mask);
    fs::path made = folder + "/" + std::to_string(mask);
    Store nested{made / "kernels", 300};
    nested.add(keyOf(0), hundred);
    EXPECT_EQ(fs::status(made).permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(nested.folder).permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(nested.pathOf(keyOf(0))).permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
  }
}

} // namespace
} // namespace hetero::test
