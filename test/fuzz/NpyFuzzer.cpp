// An .npy file is refused, or gives the elements that it holds, in an array
// that is written and read back unchanged.

#include "explore/workload/Npy.h"
#include "runtime/support/Elements.h"
#include "test/fuzz/Fuzz.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace hetero::fuzz {
namespace {

using explore::Npy;
using reference::Array;

std::string_view bytesOf(const Array &array) {
  return {reinterpret_cast<const char *>(array.data()), array.bytes()};
}

/// Finds one element of the row-major array in the file, the slow way.
std::string elementAt(const Npy &npy, std::int64_t index) {
  if (npy.isFortran) {
    reference::Sizes at = reference::coordinatesOf(index, npy.sizes);
    index = 0;
    for (std::size_t axis = at.size(); axis-- > 0;)
      index = index * npy.sizes[axis] + at[axis];
  }
  std::string element(npy.elements.substr(index * npy.width, npy.width));
  if (npy.isBigEndian)
    std::ranges::reverse(element);
  return element;
}

void checkArray(const Npy &npy, ElementType type) {
  Array array = npy.toArray(type);
  require(array.sizes() == npy.sizes, "the array has the header's shape");
  require(array.bytes() == npy.elements.size(), "every byte is an element's");
  for (std::int64_t i = 0; i < array.count(); ++i)
    require(bytesOf(array).substr(i * npy.width, npy.width) ==
                elementAt(npy, i),
            "each element is the file's");

  std::string file = explore::npyHeader(array).append(bytesOf(array));
  Npy again(file);
  require(again.holds(type) && again.sizes == npy.sizes &&
              bytesOf(again.toArray(type)) == bytesOf(array),
          "what is written reads back");
}

} // namespace

void checkInput(std::string_view bytes) {
  std::optional<Npy> npy;
  try {
    npy.emplace(bytes);
  } catch (const std::runtime_error &) {
    return;
  } catch (const std::length_error &) {
    return;
  }
  for (int type = 0; type <= static_cast<int>(ElementType::I64); ++type)
    if (npy->holds(static_cast<ElementType>(type)))
      checkArray(*npy, static_cast<ElementType>(type));
}

} // namespace hetero::fuzz
