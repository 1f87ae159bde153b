// NumPy's .npz files: zip archives of .npy files, stored or deflated.

#ifndef HETERO_EXPLORE_WORKLOAD_NPZ_H
#define HETERO_EXPLORE_WORKLOAD_NPZ_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::explore {

/// One array of an archive, whose bytes must outlive it.
struct NpzMember {
  /// The .npy file. Throws if it is damaged.
  [[nodiscard]] std::string unpack() const;

  std::string name; ///< Without `.npy`.
  std::string_view packed;
  std::uint64_t method = 0, bytes = 0, checksum = 0;
};

/// In the order in which they were saved. Throws if the archive is damaged.
std::vector<NpzMember> listNpz(std::string_view archive);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_NPZ_H
