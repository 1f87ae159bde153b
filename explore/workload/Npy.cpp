// The format is described in numpy.lib.format.

#include "explore/workload/Npy.h"

#include "explore/support/Text.h"
#include "runtime/support/Elements.h"

#include <bit>
#include <cstring>
#include <set>

namespace hetero::explore {

using reference::Array;
using reference::Sizes;

static_assert(std::endian::native == std::endian::little);
static constexpr std::string_view kMagic = "\x93NUMPY";
/// NumPy's own limit.
static constexpr std::size_t kMaxRank = 64;

namespace {

/// Reads the Python literals that a header's dictionary is made of.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  bool accept(std::string_view token) {
    skipSpace();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      reject(concat("'", token, "'"));
  }

  std::string_view string() {
    char quote = accept("\"") ? '"' : accept("'") ? '\'' : 0;
    std::size_t end = rest.find(quote);
    if (quote == 0 || end == std::string_view::npos)
      reject("a string");
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True"))
      return true;
    expect("False");
    return false;
  }

  Sizes tuple() {
    Sizes sizes;
    expect("(");
    list(")", [&] {
      std::string_view digits =
          rest.substr(0, rest.find_first_not_of("0123456789"));
      std::optional<std::int64_t> size = parseNumber<std::int64_t>(digits);
      if (!size)
        reject("a size");
      if (sizes.size() == kMaxRank)
        fail("the array has more than ", kMaxRank, " axes, which is the limit");
      sizes.push_back(*size);
      rest.remove_prefix(digits.size());
      accept("L"); // Python 2 wrote this.
    });
    return sizes;
  }

  /// Items with commas between them, and perhaps one after the last.
  template <typename Item>
  void list(std::string_view closer, const Item &item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) {
        expect(closer);
        return;
      }
    }
  }

private:
  void skipSpace() {
    rest.remove_prefix(
        std::min(rest.size(), rest.find_first_not_of(" \t\r\n")));
  }

  [[noreturn]] static void reject(const std::string &expected) {
    fail("the .npy header is damaged: expected ", expected);
  }

  std::string_view rest;
};

} // namespace

static void readDescription(HeaderParser &parser, Npy &npy) {
  if (parser.accept("["))
    fail("the file holds a structured array, and not plain numbers");
  std::string_view description = parser.string();
  std::string_view rest = description;
  npy.isBigEndian = rest.starts_with('>');
  rest.remove_prefix(rest.find_first_of("<>|=") == 0 ? 1 : 0);
  if (rest.size() > 1 && rest.find_first_of("fiuVbc") == 0) {
    npy.kind = rest[0];
    npy.width = parseNumber<std::uint8_t>(rest.substr(1)).value_or(0);
  }
  if (npy.width == 0)
    fail("the file holds NumPy's type '", description, "', and not numbers");
}

static void readHeader(std::string_view text, Npy &npy) {
  HeaderParser parser(text);
  std::set<std::string_view> keys;
  parser.expect("{");
  parser.list("}", [&] {
    std::string_view key = parser.string();
    parser.expect(":");
    if (key == "descr")
      readDescription(parser, npy);
    else if (key == "fortran_order")
      npy.isFortran = parser.boolean();
    else if (key == "shape")
      npy.sizes = parser.tuple();
    else
      fail("the .npy header has the unknown key '", key, "'");
    keys.insert(key);
  });
  if (keys.size() != 3)
    fail("the .npy header must have descr, fortran_order and shape");
}

/// Both `numpy.savez` and `torch.save` write zip files, which the name of the
/// first member tells apart. It follows a header of 30 bytes.
[[noreturn]] static void refuseZipFile(std::string_view bytes) {
  constexpr std::size_t kLengthAt = 26, kNameAt = 30;
  std::string_view name;
  if (bytes.size() >= kNameAt) {
    std::uint16_t length = 0;
    std::memcpy(&length, &bytes[kLengthAt], sizeof(length));
    name = bytes.substr(kNameAt, length);
  }
  if (name.ends_with(".npy"))
    fail(
        "this is an .npz archive; name it *.npz, and make it the only --input");
  if (name.ends_with("/data.pkl"))
    fail("this file is from torch.save; save each tensor with "
         "numpy.save(path, tensor.numpy())");
  fail("this is a zip file, and neither an .npy file nor an .npz archive");
}

Npy::Npy(std::string_view bytes) {
  if (bytes.starts_with("PK\3\4"))
    refuseZipFile(bytes);
  if (!bytes.starts_with(kMagic) || bytes.size() < kMagic.size() + 6)
    fail("this is not an .npy file");
  int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3)
    fail("the .npy format version is ", version, "; 1 to 3 can be read");
  bytes.remove_prefix(kMagic.size() + 2);

  std::size_t lengthBytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data(), lengthBytes);
  bytes.remove_prefix(lengthBytes);
  if (length > bytes.size())
    fail("the file ends inside its .npy header");
  readHeader(bytes.substr(0, length), *this);

  elements = bytes.substr(length);
  std::size_t needed = reference::countElements(sizes) * std::size_t(width);
  if (elements.size() != needed)
    fail(typeName(), reference::toString(sizes), " takes ", needed,
         " bytes, but the file has ", elements.size(), " after its header");
}

static bool isRaw(ElementType type) {
  return type == ElementType::BF16 || type == ElementType::E4M3 ||
         type == ElementType::E5M2;
}

static char kindOf(ElementType type) {
  if (isRaw(type) || (runtime::isUnsigned(type) && type != ElementType::Bool))
    return 'u';
  if (type == ElementType::Bool)
    return 'b';
  if (runtime::isComplex(type))
    return 'c';
  return runtime::isFloat(type) ? 'f' : 'i';
}

static std::string nameOf(char kind, std::int64_t width) {
  if (kind == 'b')
    return "bool";
  return concat(kind == 'f'   ? "float"
                : kind == 'i' ? "int"
                : kind == 'u' ? "uint"
                : kind == 'c' ? "complex"
                              : "void",
                8 * width);
}

bool Npy::holds(ElementType type) const {
  if (width != runtime::bytesOf(type))
    return false;
  if (kind == kindOf(type))
    return true;
  // The ml_dtypes package saves float8_e5m2 as a float of one byte, and
  // bfloat16, float8_e4m3fn and int4 as void. PyTorch's bfloat16 is often
  // viewed as int16, but int8 holds quantised numbers, and is never taken for
  // bits.
  if (type == ElementType::BF16)
    return kind == 'V' || kind == 'i';
  return ((type == ElementType::E4M3 || type == ElementType::I4) &&
          kind == 'V') ||
         (type == ElementType::E5M2 && kind == 'f');
}

std::string Npy::typeName() const {
  if (width == 1 && kind == 'f')
    return "float8_e5m2";
  if (width == 1 && kind == 'V')
    return "void8 (as float8_e4m3fn is saved)";
  return nameOf(kind, width);
}

std::string npyTypeName(ElementType type) {
  std::string name = nameOf(kindOf(type), runtime::bytesOf(type));
  return isRaw(type) ? concat(runtime::nameOf(type), " bits as ", name) : name;
}

Array Npy::toArray(ElementType type) const {
  Sizes stored = sizes, wanted = sizes;
  if (isFortran)
    std::ranges::reverse(stored);
  if (runtime::isComplex(type))
    for (Sizes *shape : {&stored, &wanted})
      shape->push_back(2);
  Array array(runtime::storedTypeOf(type), stored);
  std::ranges::copy(elements, reinterpret_cast<char *>(array.data()));
  std::int64_t partBytes = runtime::bytesOf(array.type());
  if (isBigEndian)
    for (std::size_t at = 0; at < array.bytes(); at += partBytes)
      std::reverse(array.data() + at, array.data() + at + partBytes);
  if (!isFortran)
    return array;
  Sizes strides = reference::rowMajorStrides(stored);
  std::reverse(strides.begin(), strides.begin() + std::ssize(sizes));
  return array.gather(wanted, strides);
}

std::string npyHeader(const Array &array, std::optional<ElementType> declared) {
  constexpr std::size_t kAlignment = 64;
  ElementType type = declared.value_or(array.type());
  std::int64_t width = runtime::bytesOf(type);
  Sizes sizes = array.sizes();
  if (runtime::isComplex(type))
    sizes.pop_back();
  std::string list = reference::toString(sizes);
  std::string text = concat("{'descr': '", width == 1 ? '|' : '<', kindOf(type),
                            width, "', 'fortran_order': False, 'shape': (",
                            list.substr(1, list.size() - 2),
                            sizes.size() == 1 ? "," : "", "), }");
  while ((kMagic.size() + 4 + text.size() + 1) % kAlignment != 0)
    text += ' ';
  text += '\n';
  return concat(kMagic, '\1', '\0', static_cast<char>(text.size() & 255),
                static_cast<char>(text.size() >> 8), text);
}

} // namespace hetero::explore
