// Turns a program into a kernel for a device.

#ifndef HETERO_JIT_H
#define HETERO_JIT_H

#include "hetero/Device.h"
#include "hetero/Gemm.h"
#include "hetero/Kernel.h"

#include <string>
#include <string_view>

namespace hetero {

struct JitOptions {
  /// The function to compile; needed where there are several public ones.
  std::string entry;
  /// The fields of a `#hetero.schedule`, such as `tile = [64, 64, 8]`, for
  /// every GEMM, or for the maps of a program that has none. Or a list with
  /// `;` between them, of one schedule for each GEMM and map after fusion.
  std::string schedule;
  /// The passes from `hetero-select-schedule` to `hetero-map-to-gpu`, separated
  /// by commas, in place of the usual ones.
  std::string pipeline;
  /// What messages call the source, such as the name of its file.
  std::string sourceName = "<source>";
  /// Whether a schedule that `tune` has recorded replaces the heuristic's.
  bool useTuningRecords = true;
  /// Whether compiled code is looked for, and kept, in the cache on disk.
  bool useCache = true;
  /// Hears of trouble that is no error, such as a full disk. The kernel keeps
  /// it, and calls it on whichever thread needs a new variant.
  std::function<void(const std::string &)> onWarning;
};

/// Reads and checks a program, given as MLIR text or bytecode, and the options.
/// Code is generated, and a schedule held against the device's limits, at the
/// first launch or `Kernel::prepare` for each class of arguments.
HETERO_API Kernel jit(const Device &device, std::string_view mlir,
                      const JitOptions &options = {});

HETERO_API Kernel jit(const Device &device, const Gemm &gemm,
                      const JitOptions &options = {});

} // namespace hetero

#endif // HETERO_JIT_H
