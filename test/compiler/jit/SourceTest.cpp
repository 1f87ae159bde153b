// Reading programs: clean ones, untidy ones and bad ones.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

std::string function(const std::string &header) {
  return "func.func " + header + R"((%a: tensor<4xf32>) -> tensor<4xf32> {
    %y = arith.negf %a : tensor<4xf32>
    return %y : tensor<4xf32>
  }
)";
}

std::string repeat(const std::string &text, int times) {
  std::string repeated;
  for (int count = 0; count < times; ++count)
    repeated += text;
  return repeated;
}

auto parsing(const std::string &source, const std::string &entry = {}) {
  return [=] { return Program::parse(source, "in.mlir", entry); };
}

std::string afterFrontEnd(const std::string &source) {
  Program program = Program::parse(source);
  return program.print(compiler::Stage::Hetero, {.name = "sm_80"},
                       defaultGuard(program));
}

TEST(Source, ReadsTheSameInEveryEncoding) {
  std::string clean = readExample("mlp.mlir"), crlf, utf16 = "\xFF\xFE";
  for (char c : clean) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  std::string expected = afterFrontEnd(clean);
  EXPECT_THAT(expected, testing::HasSubstr("hetero.gemm"));
  EXPECT_EQ(afterFrontEnd(crlf), expected);
  EXPECT_EQ(afterFrontEnd("\xEF\xBB\xBF" + crlf), expected);
  EXPECT_EQ(afterFrontEnd(utf16), expected);
  EXPECT_EQ(afterFrontEnd(readFile(HETERO_MLP_BYTECODE)), expected);
}

TEST(Source, ErrorsHaveTheirPlace) {
  EXPECT_THAT(parsing("\nfunc.func @f( {"),
              refuses(Code::InvalidProgram, "in.mlir:2:"));
  EXPECT_THAT(
      parsing(R"(func.func @f(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = hetero.gemm %a, %a : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
})"),
      refuses(Code::InvalidProgram,
              "in.mlir:2:8: error: 'hetero.gemm' op K is 3 in A, but 2"));
  EXPECT_THAT(
      parsing(
          R"(func.func @f(%a: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %y = tensor.insert %x into %a[%i] : tensor<4xf32>
  return %y : tensor<4xf32>
})"),
      refuses(Code::InvalidProgram,
              "in.mlir:2:8: error: cannot import 'tensor.insert'"));
}

TEST(Source, ErrorsInsideANamedOpPointAtIt) {
  EXPECT_THAT(parsing(R"(!t = tensor<4xi32>
func.func @f(%a: !t) -> !t {
  %y = linalg.powf ins(%a, %a : !t, !t) outs(%a : !t) -> !t
  return %y : !t
})"),
              refuses(Code::InvalidProgram, "in.mlir:3:8: error: 'math.powf'"));
}

TEST(Source, ThatIsNoProgramIsRefused) {
  EXPECT_THAT(parsing(""), refuses(Code::InvalidProgram, "defines no func"));
  EXPECT_THAT(parsing("\x93NUMPY\x01"),
              refuses(Code::InvalidProgram, "in.mlir"));
  EXPECT_THAT(parsing("\xFF\xFEx"), refuses(Code::InvalidProgram, "UTF-16"));
  std::string bytecode = readFile(HETERO_MLP_BYTECODE);
  for (std::size_t size = 1; size < bytecode.size(); size += 37)
    EXPECT_THAT(parsing(bytecode.substr(0, size)),
                refuses(Code::InvalidProgram, "in.mlir"));
}

TEST(Source, ThatIsABinaryFileIsNamed) {
  using namespace std::string_literals;
  for (const auto &[start, kind] :
       {std::pair("\x89HETERO\n"s, "a compiled Hetero artifact"),
        {"\x93NUMPY\x01\0"s, "a NumPy .npy array"},
        {"PK\x03\x04"s, "a zip archive"},
        {"\x28\x01\0\0\0\0\0\0{\"w\":"s, "a safetensors file"},
        {"GGUF\x03\0\0\0"s, "a GGUF model"},
        {"\177ELF\x02"s, "an ELF object"},
        {"\x03\x02\x23\x07"s, "a SPIR-V module"},
        {"BC\xC0\xDE"s, "LLVM bitcode"},
        {"\x1F\x8B\x08"s, "a gzip archive"},
        {"\x80\x02\x8A"s, "a Python pickle"},
        {"\x08\x07\x12\x07pytorch"s, "a binary file"}})
    EXPECT_THAT(parsing(start + repeat("[{(", 200)),
                refuses(Code::InvalidProgram, "in.mlir is "s + kind));
}

TEST(Source, WithASizeBeyondTheLimitIsRefused) {
  EXPECT_THAT(parsing(R"(!t = tensor<4000000000xf32>
                         func.func @f(%a: !t) -> !t { return %a : !t })"),
              refuses(Code::InvalidProgram, "has a size of 4000000000"));
}

TEST(Source, ThatWouldOverflowTheStackIsRefused) {
  constexpr int kDeep = 100000;
  std::string aliases = "#a0 = [0]\n";
  for (int level = 0; level < kDeep; ++level)
    aliases += "#a" + std::to_string(level + 1) + " = [#a" +
               std::to_string(level) + "]\n";
  // An alias that nothing uses does no harm.
  auto inModule = [](const std::string &attribute) {
    return "module attributes {test.a = " + attribute + "} {}";
  };
  aliases += inModule("#a" + std::to_string(kDeep));
  for (const std::string &source :
       {repeat("module {", kDeep), "#a = " + repeat("[", kDeep),
        "!t = " + repeat("tuple<() -> ", kDeep), aliases,
        "#a = affine_map<(i) -> (" + repeat("- ", kDeep) + "i)>",
        inModule("affine_map<(i)[n] -> (i" + repeat(" floordiv n", kDeep) +
                 ")>"),
        inModule(repeat("[", 101) + repeat("]", 101)),
        "// \"\r#a = " + repeat("[", kDeep)})
    EXPECT_THAT(parsing(source),
                refuses(Code::InvalidProgram, "nests more than 100 deep"));
}

TEST(Source, ThatOnlyLooksDeepIsRead) {
  std::string source = "// " + repeat("(", 500) + "\n#text = \"\\\"" +
                       repeat("[", 500) + "\"\n#numbers = [" +
                       repeat("-1.0e-3, ", 500) + "0]\n";
  for (int count = 0; count < 200; ++count)
    source += "#set" + std::to_string(count) +
              " = affine_set<(i) : (i - 1 >= 0, i <= 9)>\n";
  EXPECT_EQ(parsing(source + function("@f"))().signature().name, "f");
}

TEST(Entry, IsTheOnlyPublicFunctionOrTheNamedOne) {
  std::string one = function("private @helper") + function("@main");
  EXPECT_EQ(parsing(one)().signature().name, "main");
  EXPECT_EQ(parsing(one, "helper")().signature().name, "helper");
  EXPECT_THAT(parsing(one, "other"),
              refuses(Code::InvalidArgument,
                      "no function @other; it has @helper, @main"));
  EXPECT_THAT(parsing(one + function("@second")),
              refuses(Code::InvalidArgument, "(@main, @second)"));
}

TEST(Entry, MayHaveANameThatNoDriverTakes) {
  runtime::Variant variant =
      compileFor(parsing(function("@\"1st layer.0\""))(), "sm_80");
  EXPECT_THAT(variant.launches.at(0).kernel,
              testing::MatchesRegex("[A-Za-z][A-Za-z0-9_]*"));
}

} // namespace
} // namespace hetero::test
