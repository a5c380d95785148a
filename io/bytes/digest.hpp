#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <xxhash.h>

namespace weir {

inline std::uint64_t digest_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

/// The XXH3 hash of all bytes so far, however they were cut.
class Digest {
 public:
  Digest() { XXH3_64bits_reset(state_.get()); }

  void add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
  [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

  [[nodiscard]] Digest copy() const {
    Digest same;
    XXH3_copyState(same.state_.get(), state_.get());
    return same;
  }

  /// What value() would be after adding `more`.
  [[nodiscard]] std::uint64_t value_after(std::string_view more) const {
    Digest longer = copy();
    longer.add(more);
    return longer.value();
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

}  // namespace weir
