// Suite files read the same however they were saved.

#include "explore/bench/Suite.h"

#include <gmock/gmock.h>

namespace hetero::explore {
namespace {

using testing::ElementsAre;

TEST(Suite, ReadsEverySpellingAlike) {
  std::string clean = "group,m,n,k,type\nbig,4096,2,3,bf16\n";
  std::string wide = "\xff\xfe";
  for (char c : clean)
    wide += {c, '\0'};
  for (const std::string &text : std::vector<std::string>{
           clean, wide, "\ufeffgroup,m,n,k,type\r\nbig,4096,2,3,bf16\r\n",
           "group,m,n,k,type\rbig,4096,2,3,bf16",
           "sep=;\nGroup;M;N;K;Type\n;;;;\nBig;4096,00;2;3;BF16\n\n",
           "#,group,m,n,k,type\n,big,4.096E+03,2E+00,3.00E+00,bf16\n",
           "group,m,n,k,type\nbig,4096,2,3,bf16\nTotal,4096,2,3,\n",
           "My shapes\n\ngroup\tm\tn\tk\ttype\t\nbig\t4096.0\t2\t3\tbf16\t\n",
           ("k, n, m, type, group, batch\n# it's \"new\n"
            "3, 2, \"4,096\", bf16, big,\n")})
    EXPECT_THAT(parseSuite(text, "s.csv"),
                ElementsAre(SuiteRow{"big", {4096, 2, 3, 1, "bf16"}}))
        << text;
}

TEST(Suite, KeepsSchedulesAndOtherColumns) {
  EXPECT_THAT(
      parseSuite(
          "m,n,k,schedule,Note\n1,2,3,\"tile = [8, 8, 1]\",\"a \"\"b\"\"\"\n"
          "1,2,3\n",
          "s.csv"),
      ElementsAre(
          SuiteRow{"", {1, 2, 3}, "tile = [8, 8, 1]", {{"note", "a \"b\""}}},
          SuiteRow{"", {1, 2, 3}}));
}

TEST(Suite, LeavesOutATotalButNoRowThatOnlyAddsUp) {
  std::string text = "m,n,k\n1,2,3\n4,5,6\n";
  for (const char *total : {"Total,7,9", "SUM:", "5,7,9,total"})
    EXPECT_EQ(parseSuite(text + total, "s.csv"), parseSuite(text, "s.csv"));
  EXPECT_EQ(parseSuite(text + "5,7,9", "s.csv").size(), 3);
}

TEST(Suite, TakesAnyTextOutsideTheCellsThatItReads) {
  EXPECT_THAT(parseSuite("Gr\xf6\xdf\x65n\nm,n,k,group,note\n# \xe9\n#\n"
                         "1,2,3,\u00e9t\u00e9,4\u00a0ms\n",
                         "s.csv"),
              ElementsAre(SuiteRow{
                  "\u00e9t\u00e9", {1, 2, 3}, "", {{"note", "4\u00a0ms"}}}));
  EXPECT_THAT(parseSuite("schedule,m,n,k\n#hetero.schedule<>,1,2,3", "s.csv"),
              ElementsAre(SuiteRow{"", {1, 2, 3}, "#hetero.schedule<>"}));
}

TEST(Suite, NamesTheLineOfAnError) {
  for (const auto &[text, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"", "s.csv: no line names the columns"},
           {"m,n,k\n", "s.csv: there are no rows"},
           {"m,n,k,Typ\n1,2,3,f16",
            "s.csv:1: the column 'typ' may mean 'type'"},
           {"m,n,k,dtype\n1,2,3,f16", "s.csv:1: the column 'dtype' may mean"},
           {"m,n,k,bacth\n1,2,3,4", "s.csv:1: the column 'bacth' may mean"},
           {"m,n,k,M\n1,2,3,4", "s.csv:1: there are two columns named 'm'"},
           {"m,n,k\r\n\r\n1,2\r\n", "s.csv:3: k is ''"},
           {"m,n,k\n1,2.5,3", "s.csv:2: n is '2.5'"},
           {"m,n,k\n1,-2,3", "s.csv:2: n is '-2'"},
           {"m,n,k\n1,2,9999999999", "s.csv:2: k is '9999999999'"},
           {"m,n,k\n1.000,2,3",
            "s.csv:2: m is '1.000', which may mean 1 or 1000"},
           {"m,n,k\n5.03E+04,2,3", "s.csv:2: m is '5.03E+04', which may have"},
           {"m,n,k\n1.25E+01,2,3", "s.csv:2: m is '1.25E+01'; it must be"},
           {"m,n,k\n1,2,3\n#DIV/0!,2,3",
            "s.csv:3: the line starts with '#DIV/0!'"},
           {"m,n,k\n1,2,3\n1,#N/A,3", "s.csv:3: n is '#N/A'"},
           {"m,n,k\n#comment",
            "s.csv:2: the line starts with '#comment'; put a space"},
           {"m,n,k\n#a, b, c, d",
            "s.csv:2: the line starts with '#a'; put a space"},
           {"schedule,m,n,k\n#old",
            "s.csv:2: the line starts with '#old'; put a space"},
           {"group,m,n,k\n#REF!,1,2,3",
            "s.csv:2: the line starts with '#REF!'"},
           {"group,m,n,k\n#big,1,2,3", "s.csv:2: the line starts with '#big'"},
           {std::string("m\0,\0n\0,\0k\0", 10), "s.csv:1: this line is not"},
           {"m,n,k,note\n1,2,3,caf\xe9", "s.csv:2: this line is not text"},
           {"\xff\xfem", "s.csv: the file starts as UTF-16"},
           {"PK\3\4", "s.csv:1: a cell holds the invisible character U+0003"},
           {"Title\nm\u200b,n,k\n1,2,3", "s.csv:2: a cell holds the invisible"},
           {"m,n,k,type\u00a0\n1,2,3,f16", "s.csv:1: a cell holds the invis"},
           {"m,n,k\n4\u202f096,2,3", "s.csv:2: a cell holds the invisible"},
           {"m,n,k\n1,2,3\n\x1a", "s.csv:3: a cell holds the invisible"},
           {"group,m,n,k\na,1,2,3\ntotal,1,2,4",
            "s.csv:3: the row says 'total', but its k is 4"},
           {"m,n,k,type\n1,2,3,fp16", "s.csv:2: type is 'fp16'"},
           {"m,n,k,schedule\n1,2,3,tile = [1, 2]",
            "s.csv:2: the row has 5 cells"},
           {"m,n,k,schedule\n1,2,3,\"a\n4,5,6\n", "s.csv:2: a quote is never"}})
    EXPECT_THAT(
        [&] { parseSuite(text, "s.csv"); },
        testing::ThrowsMessage<std::exception>(testing::StartsWith(message)));
}

} // namespace
} // namespace hetero::explore
