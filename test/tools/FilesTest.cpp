// Outputs are written whole, and all of them, or not at all.

#include "tools/common/Files.h"
#include "test/compiler/cache/Scratch.h"

#include <thread>

#include <fcntl.h>

namespace hetero::tool {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class Files : public test::ScratchTest {
protected:
  Files() { writeFiles({{old, {"be", "fore"}}}); }

  static std::string errorOf(const std::vector<OutputFile> &files) {
    try {
      writeFiles(files);
      return "none";
    } catch (const std::exception &error) {
      return error.what();
    }
  }

  void expectUntouched() {
    EXPECT_EQ(readFile(old), "before");
    EXPECT_THAT(test::namesIn(folder), ElementsAre("old"));
  }

  std::string old = folder + "/old";
  std::string fresh = folder + "/new";
};

TEST_F(Files, StayWhenAnotherCannotBeWritten) {
  for (const std::string &bad :
       {folder + "/no/new", folder, std::string("/dev/full"), std::string()}) {
    EXPECT_THAT(errorOf({{old, {"after"}}, {fresh, {"x"}}, {bad, {"x"}}}),
                testing::StartsWith("cannot write " + bad + ": "));
    expectUntouched();
  }
}

TEST_F(Files, AreRestoredWhenAnotherCannotBeRenamed) {
  // The pipe holds the writer up between its drafts and their renaming.
  std::string pipe = folder + "/pipe", last = folder + "/last";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::jthread reader([&] {
    std::ifstream stream(pipe);
    fs::create_directory(last);
    stream.ignore(std::numeric_limits<std::streamsize>::max());
  });
  std::string plenty(4 << 20, 'x');
  EXPECT_EQ(
      errorOf(
          {{old, {"after"}}, {fresh, {"x"}}, {pipe, {plenty}}, {last, {"x"}}}),
      "cannot write " + last + ": Is a directory");
  fs::remove(pipe);
  fs::remove(last);
  expectUntouched();
}

TEST_F(Files, AreRestoredWhicheverCannotBeRenamed) {
  std::string pipe = folder + "/pipe", blocked = folder + "/blocked";
  std::string plenty(4 << 20, 'x');
  for (int place : {0, 1}) {
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    std::jthread reader([&] {
      std::ifstream stream(pipe);
      fs::create_directory(blocked);
      stream.ignore(std::numeric_limits<std::streamsize>::max());
    });
    std::vector<OutputFile> files = {
        {fresh, {"x"}}, {old, {"after"}}, {pipe, {plenty}}};
    files.insert(files.begin() + place, {blocked, {"x"}});
    EXPECT_EQ(errorOf(files), "cannot write " + blocked + ": Is a directory");
    fs::remove(pipe);
    fs::remove(blocked);
    expectUntouched();
  }
}

TEST_F(Files, AreToldFromInputsAndEachOtherUnderAnyName) {
  fs::create_symlink("old", folder + "/soft");
  fs::create_hard_link(old, folder + "/hard");
  fs::create_directory_symlink(".", folder + "/here");
  fs::create_symlink("new", folder + "/dangling");
  int file = open(old.c_str(), O_WRONLY | O_APPEND);
  auto clash = testing::ThrowsMessage<std::runtime_error>(
      testing::HasSubstr("the same file"));
  for (const std::string &name :
       {old, folder + "/soft", folder + "/hard", folder + "/here/.//old",
        "/dev/fd/" + std::to_string(file)}) {
    EXPECT_THAT([&] { checkOutputs({fresh, name}, {old}); }, clash) << name;
    EXPECT_THAT([&] { checkOutputs({old}, {name}); }, clash) << name;
    EXPECT_THAT([&] { checkOutputs({old, name}, {}); }, clash) << name;
    EXPECT_THAT([&] { checkOutputs({name, old}, {}); }, clash) << name;
  }
  close(file);
  EXPECT_THAT([&] { checkOutputs({fresh, folder + "/dangling"}, {}); }, clash);
  EXPECT_NO_THROW(
      checkOutputs({fresh, "/dev/null", "/dev/null"}, {old, "/dev/null"}));
}

TEST_F(Files, StayWhenTheyWouldBeTooLarge) {
  std::string error;
  {
    test::FileSizeLimit limit(4);
    error = errorOf({{old, {"too", " long"}}});
  }
  EXPECT_EQ(error, "cannot write " + old + ": File too large");
  expectUntouched();
}

TEST_F(Files, StayWhenReadOnly) {
  test::ReadOnly locked(old);
  EXPECT_EQ(errorOf({{old, {"after"}}}),
            "cannot write " + old + ": Permission denied");
  expectUntouched();
}

TEST_F(Files, StayWhenNamedTwice) {
  EXPECT_THAT(errorOf({{old, {"one"}}, {folder + "/./old", {"two"}}}),
              testing::EndsWith("they are the same file"));
  expectUntouched();
}

TEST_F(Files, KeepTheirLinksAndPermissions) {
  fs::permissions(old, static_cast<fs::perms>(0766));
  fs::create_symlink(old, folder + "/link");
  fs::create_symlink("new", folder + "/dangling");
  umask(027);
  writeFiles({{folder + "/link", {"after"}}, {folder + "/dangling", {"made"}}});
  EXPECT_EQ(readFile(old), "after");
  EXPECT_EQ(fs::status(old).permissions(), static_cast<fs::perms>(0766));
  EXPECT_EQ(readFile(fresh), "made");
  EXPECT_EQ(fs::status(fresh).permissions(), static_cast<fs::perms>(0640));
  EXPECT_THAT(test::namesIn(folder),
              ElementsAre("dangling", "link", "new", "old"));
}

TEST_F(Files, MayHaveTheLongestName) {
  std::string path = folder + "/" + std::string(255, 'x');
  writeFiles({{path, {"long"}}});
  EXPECT_EQ(readFile(path), "long");
}

TEST_F(Files, AreAddedToWhenNamedByTheirDescriptor) {
  int file = open(old.c_str(), O_WRONLY | O_APPEND);
  writeFiles({{"/dev/fd/" + std::to_string(file), {" and after"}}});
  close(file);
  EXPECT_EQ(readFile(old), "before and after");
  EXPECT_TRUE(isStandardOutput("/dev/stdout"));
  EXPECT_FALSE(isStandardOutput("/dev/stderr"));
}

} // namespace
} // namespace hetero::tool
