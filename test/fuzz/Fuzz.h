// What the libFuzzer targets share. See docs/testing.md.

#ifndef HETERO_TEST_FUZZ_FUZZ_H
#define HETERO_TEST_FUZZ_FUZZ_H

#include <source_location>
#include <string_view>

namespace hetero::fuzz {

/// Each target defines this. An exception that escapes it is a finding.
void checkInput(std::string_view bytes);

/// Unless `holds`, stops the fuzzer, which then saves the input.
void require(bool holds, std::string_view property,
             std::source_location where = std::source_location::current());

} // namespace hetero::fuzz

#endif // HETERO_TEST_FUZZ_FUZZ_H
