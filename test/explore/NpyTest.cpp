// .npy files, byte for byte as NumPy writes them.

#include "explore/workload/Npy.h"

#include <gmock/gmock.h>

namespace hetero::explore {
namespace {

using namespace std::string_literals;
using reference::Array;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string makeFile(const std::string &descr, const std::string &order,
                     const std::string &shape, const std::string &data,
                     char version = 1) {
  std::string header = "{'descr': " + descr + ", 'fortran_order': " + order +
                       ", 'shape': " + shape + ", }  \n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::vector<double> valuesOf(const std::string &file, ElementType type) {
  Npy npy(file);
  EXPECT_TRUE(npy.holds(type));
  Array array = npy.toArray(type);
  std::vector<double> values(array.count());
  array.load(0, values);
  return values;
}

TEST(Npy, ReadsEachVersionAndByteOrder) {
  for (char version : {1, 2, 3}) {
    EXPECT_THAT(
        valuesOf(makeFile("'<i2'", "False", "(2,)", "\1\0\0\1"s, version),
                 ElementType::I16),
        ElementsAre(1, 256));
    EXPECT_THAT(
        valuesOf(makeFile("'>f4'", "False", "()", "\x3f\xc0\0\0"s, version),
                 ElementType::F32),
        ElementsAre(1.5));
  }
}

TEST(Npy, ReadsFortranOrder) {
  std::string file =
      makeFile("'|i1'", "True", "(2, 3, 2)", "\0\1\2\3\4\5\6\7\10\11\12\13"s);
  EXPECT_THAT(valuesOf(file, ElementType::I8),
              ElementsAre(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11));
}

TEST(Npy, ReadsNoElements) {
  EXPECT_THAT(
      valuesOf(makeFile("'<f8'", "True", "(0L, 3L)", ""), ElementType::F64),
      ElementsAre());
}

TEST(Npy, TakesNarrowFloatsAsRawBits) {
  for (const char *descr : {"'<u2'", "'<i2'", "'|V2'", "'<V2'"})
    EXPECT_THAT(valuesOf(makeFile(descr, "False", "(1,)", "\xc0\x3f"),
                         ElementType::BF16),
                ElementsAre(1.5));
  EXPECT_THAT(
      valuesOf(makeFile("'|u1'", "False", "(1,)", "~"), ElementType::E4M3),
      ElementsAre(448));
  std::string half = makeFile("'<f2'", "False", "(1,)", "ab");
  EXPECT_FALSE(Npy(half).holds(ElementType::BF16));
  EXPECT_FALSE(Npy(half).holds(ElementType::F32));
}

TEST(Npy, TakesNoTypeOfOneByteForAnother) {
  using enum ElementType;
  for (const auto &[descr, expected] :
       std::vector<std::pair<std::string, std::vector<ElementType>>>{
           {"'|i1'", {I8}},
           {"'|u1'", {U8, E4M3, E5M2}},
           {"'<V1'", {E4M3}},
           {"'|V1'", {E4M3}},
           {"'<f1'", {E5M2}},
           {"'|b1'", {}}}) {
    std::string file = makeFile(descr, "False", "(1,)", "x");
    std::vector<ElementType> held;
    for (ElementType type : {I8, U8, E4M3, E5M2})
      if (Npy(file).holds(type))
        held.push_back(type);
    EXPECT_EQ(held, expected) << descr;
  }
}

TEST(Npy, NamesAZipFileByItsFirstMember) {
  auto open = [](const std::string &member) {
    return [=] {
      return Npy("PK\3\4" + std::string(22, '\0') +
                 static_cast<char>(member.size()) + "\0\0\0"s + member + "xx");
    };
  };
  EXPECT_THAT(open("arr_0.npy"),
              ThrowsMessage<std::exception>(HasSubstr("is an .npz archive")));
  EXPECT_THAT(open("weights/data.pkl"),
              ThrowsMessage<std::exception>(testing::AllOf(
                  HasSubstr("torch.save"), testing::Not(HasSubstr("npz")))));
  EXPECT_THAT(open("notes.txt"),
              ThrowsMessage<std::exception>(HasSubstr("is a zip file")));
}

TEST(Npy, WritesNumPysHeader) {
  std::string text =
      "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }";
  EXPECT_EQ(npyHeader(Array(ElementType::F32, {3})),
            "\x93NUMPY\1\0v\0"s + text + std::string(117 - text.size(), ' ') +
                "\n");
  EXPECT_THAT(npyHeader(Array(ElementType::E5M2, {})),
              HasSubstr("'|u1', 'fortran_order': False, 'shape': (), }"));
}

TEST(Npy, SaysWhatIsWrongWithAFile) {
  for (const auto &[file, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"1,2,3\n4,5,6\n7,8,9\n", "not an .npy file"},
           {"PK\3\4", ".npz archive"},
           {makeFile("'<f4'", "False", "()", "abcd", 4), "version is 4"},
           {makeFile("'<f4'", "False", "(2,)", "abcd"), "takes 8 bytes"},
           {makeFile("'<f4'", "False", "(-2,)", ""), "expected a size"},
           {makeFile("'|O'", "False", "()", ""), "type '|O'"},
           {makeFile("[('x', '<f4')]", "False", "()", ""), "structured"},
           {makeFile("'<f4'", "False", "(4294967296, 4294967296)", ""),
            "2^56"}})
    EXPECT_THAT([&] { return Npy(file); },
                ThrowsMessage<std::exception>(HasSubstr(message)));
}

TEST(Npy, TakesAsManyAxesAsNumPy) {
  std::string ones;
  for (int axis = 0; axis < 64; ++axis)
    ones += "1,";
  auto fileOf = [](const std::string &sizes) {
    return makeFile("'|i1'", "False", "(" + sizes + ")", "x");
  };
  EXPECT_EQ(Npy(fileOf(ones)).sizes.size(), 64U);
  EXPECT_THAT([&] { return Npy(fileOf(ones + "1")); },
              ThrowsMessage<std::exception>(HasSubstr("more than 64 axes")));
}

TEST(Npy, RefusesEveryTruncation) {
  std::string file = makeFile("'<f4'", "False", "(1,)", "abcd", 2);
  for (std::size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(Npy(file.substr(0, size)), std::runtime_error) << size;
}

} // namespace
} // namespace hetero::explore
