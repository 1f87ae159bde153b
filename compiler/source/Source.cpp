#include "compiler/source/Source.h"

#include "compiler/source/BinaryFiles.h"
#include "compiler/source/Nesting.h"
#include "compiler/source/OtherForms.h"
#include "compiler/source/TransformScripts.h"
#include "compiler/support/Utf8.h"
#include "dialects/tile/Names.h"
#include "dialects/tile/Outlined.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

[[noreturn]] void fail(Error::Code code, const Twine &message) {
  throw Error(code, message.str());
}

/// Bytecode wants its buffer aligned as the resources in it are, and text wants
/// a zero after it. A copy gives both.
std::unique_ptr<llvm::MemoryBuffer> makeBuffer(StringRef bytes, StringRef name,
                                               bool mayBorrow) {
  constexpr llvm::Align kPage = llvm::Align::Constant<4096>();
  if (mayBorrow && isBytecode(bytes) &&
      llvm::isAddrAligned(kPage, bytes.data()))
    return llvm::MemoryBuffer::getMemBuffer(bytes, name,
                                            /*RequiresNullTerminator=*/false);
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytes.size(),
                                                                  name, kPage);
  if (!buffer)
    fail(Error::Code::OutOfMemory, "no memory to read " + name);
  llvm::copy(bytes, buffer->getBufferStart());
  return buffer;
}

/// With `mayBorrow`, resources may refer to `bytes` for as long as they live.
OwningModule parseUnverified(Session &session, StringRef bytes, StringRef name,
                             bool mayBorrow) {
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(makeBuffer(bytes, name, mayBorrow), SMLoc());
  if (mayBorrow && isBytecode(bytes) && bytes.contains("named_sequence"))
    return readWithoutScripts(sources, session.context());
  return parseSourceFile<ModuleOp>(
      sources, ParserConfig(session.context(), /*verifyAfterParse=*/false));
}

/// As `Session::check`, with advice on ops that Hetero knows in another form.
void checkSource(Session &session, LogicalResult result, StringRef source,
                 StringRef name) try {
  session.check(result);
} catch (const Error &error) {
  fail(error.code(),
       explainOtherForms(error.what(), isBytecode(source) ? "" : source, name));
}

/// The body of a named linalg op is in no file, so its errors point at the op.
void inheritLocations(ModuleOp module) {
  module.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (op->getParentOp() && isa<UnknownLoc>(op->getLoc()))
      op->setLoc(op->getParentOp()->getLoc());
  });
}

std::string listNames(ArrayRef<func::FuncOp> functions) {
  return llvm::join(llvm::map_range(functions,
                                    [](func::FuncOp function) {
                                      return "@" + function.getName().str();
                                    }),
                    ", ");
}

} // namespace

bool isBytecode(StringRef source) {
  return mlir::isBytecode(llvm::MemoryBufferRef(source, ""));
}

OwningModule parseSource(Session &session, StringRef source, StringRef name) {
  std::string converted;
  if (!isBytecode(source)) {
    std::optional<StringRef> text = toUtf8(source, converted);
    if (!text)
      fail(Error::Code::InvalidProgram,
           name + " starts as UTF-16, but is not valid UTF-16");
    source = *text;
    if (std::optional<std::string> blanked = blankTransformScripts(source))
      source = converted = std::move(*blanked);
  }
  OwningModule module =
      parseUnverified(session, source, name, /*mayBorrow=*/true);
  if (!module && !isBytecode(source))
    if (std::optional<std::string> error = explainBinaryFile(source, name))
      fail(Error::Code::InvalidProgram, *error);
  // The reader of bytecode does not always say why it failed.
  if (!module && !session.hasErrors())
    fail(Error::Code::InvalidProgram, name + " is damaged bytecode");
  checkSource(session, success(static_cast<bool>(module)), source, name);
  return module;
}

OwningModule readSource(Session &session, StringRef source, StringRef name) {
  OwningModule module = parseSource(session, source, name);
  if (std::optional<std::string> error = findDeepNesting(*module, name)) {
    module.release(); // Destroying it could recurse as deeply.
    fail(Error::Code::InvalidProgram, *error);
  }
  dropScriptModules(*module);
  inheritLocations(*module);
  checkSource(session, verify(*module), source, name);
  return module;
}

void chooseEntry(ModuleOp module, StringRef entry, StringRef sourceName) {
  auto defined = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return !function.isExternal() && !tile::isOutlined(function);
      });
  if (defined.empty())
    fail(Error::Code::InvalidProgram, sourceName + " defines no func.func");

  entry.consume_front("@");
  auto chosen = llvm::filter_to_vector(defined, [&](func::FuncOp function) {
    return entry.empty() ? function.isPublic() : function.getName() == entry;
  });
  if (chosen.empty() && !entry.empty())
    fail(Error::Code::InvalidArgument, sourceName + " has no function @" +
                                           entry + "; it has " +
                                           listNames(defined));
  if (chosen.empty())
    chosen = defined;
  if (chosen.size() > 1)
    fail(Error::Code::InvalidArgument, sourceName + " has several functions (" +
                                           listNames(chosen) +
                                           "); name one as the entry");
  for (func::FuncOp function : defined)
    function.setPrivate();
  chosen.front().setPublic();
}

func::FuncOp entryOf(ModuleOp module) {
  auto functions = llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                          std::not_fn(tile::isOutlined));
  if (functions.size() != 1)
    throw Error(Error::Code::InvalidProgram,
                "the pipeline must leave exactly one func.func");
  return functions.front();
}

OwningModule readBack(Session &session, StringRef written) {
  OwningModule module =
      parseUnverified(session, written, "<intermediate>", /*mayBorrow=*/false);
  session.check(success(module && succeeded(verify(*module))),
                Error::Code::Internal);
  return module;
}

std::string toText(ModuleOp module) {
  tile::useNames(*module.getContext());
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream);
  return text + "\n";
}

std::string toBytecode(Session &session, ModuleOp module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  session.check(writeBytecodeToFile(module, stream), Error::Code::Internal);
  return bytes;
}

} // namespace hetero::compiler
