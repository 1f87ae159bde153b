// Needs only the runtime, and catches an exception that is thrown inside it.

#include <hetero/Hetero.h>
#include <hetero/c_api.h>

#include <iostream>

int main() {
  try {
    hetero::Device::named("no-such-device");
  } catch (const hetero::Error &error) {
    std::cout << error.what() << '\n';
    return 0;
  }
  return 1;
}
