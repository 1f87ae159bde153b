// Turns flags into a workload, a device, peers and options for the compiler.

#ifndef HETERO_TOOLS_HETERO_FLAGS_H
#define HETERO_TOOLS_HETERO_FLAGS_H

#include "explore/peers/Peer.h"
#include "tools/hetero/Commands.h"

#include <iosfwd>

namespace hetero::tool {

/// From the file or `--gemm`, with `--dim` and `--input`. Given `loaded`, the
/// file may be an artifact, whose kernel is then put there.
explore::Workload readWorkload(const Options &options,
                               std::optional<Kernel> *loaded = nullptr);
Device chooseDevice(const Options &options);
compiler::CompileOptions compileOptionsOf(const Options &options);
/// One of `--vs`. Null, with a note, if it does not run beside this device.
std::unique_ptr<explore::Peer> choosePeer(const std::string &name,
                                          const Queue &queue);
/// Throws unless `--seconds` can have this value.
void checkSeconds(double seconds);

/// Throws at the first pass that is wrong. Gives the last one's results.
std::vector<reference::Array> checkEachPass(std::ostream &out,
                                            const Options &options,
                                            const explore::Workload &workload);
/// Prints each message once, however many kernels and threads meet its cause.
void printWarning(const std::string &message);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_FLAGS_H
