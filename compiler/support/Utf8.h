// Turns the bytes of a user's file, a program or a suite, into text.

#ifndef HETERO_COMPILER_SUPPORT_UTF8_H
#define HETERO_COMPILER_SUPPORT_UTF8_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/ConvertUTF.h"

#include <optional>
#include <string>

namespace hetero::compiler {

/// A file is UTF-16 if its byte-order mark says so, and UTF-8 otherwise. Gives
/// its text without the mark, or nothing for damaged UTF-16. `storage` holds
/// text that had to be converted.
inline std::optional<llvm::StringRef> toUtf8(llvm::StringRef file,
                                             std::string &storage) {
  llvm::ArrayRef<char> bytes(file.data(), file.size());
  if (!llvm::hasUTF16ByteOrderMark(bytes)) {
    file.consume_front("\xEF\xBB\xBF");
    return file;
  }
  if (bytes.size() % 2 != 0 || !llvm::convertUTF16ToUTF8String(bytes, storage))
    return std::nullopt;
  return llvm::StringRef(storage);
}

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SUPPORT_UTF8_H
