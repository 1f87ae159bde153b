// The object file in a host artifact is refused, or is linked into memory that
// can be read. Its code is never called.

#include "hetero/Error.h"
#include "runtime/artifact/LinkObject.h"
#include "test/fuzz/Fuzz.h"

namespace hetero::fuzz {

void checkInput(std::string_view bytes) {
  runtime::Image image = {.format = runtime::Image::Format::Object,
                          .bytes = std::string(bytes)};
  try {
    runtime::linkObject(image);
  } catch (const Error &error) {
    require(error.code() == Error::Code::InvalidProgram && !image.lookup,
            "a bad object is an invalid program, with nothing to look up");
    return;
  }
  // Any function's name is a string in the file.
  for (const char *name = image.bytes.c_str();
       name < image.bytes.c_str() + image.bytes.size();
       name += std::string_view(name).size() + 1)
    if (void *function = *name ? image.lookup(name) : nullptr)
      (void)*static_cast<volatile char *>(function);
  require(!image.lookup(image.bytes + "?"), "only its own names are found");
}

} // namespace hetero::fuzz
