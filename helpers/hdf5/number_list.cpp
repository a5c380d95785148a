#include "number_list.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

namespace weir::hdf5 {
namespace {

/// The largest number of that size that is not negative.
template <typename Word>
Word largest_positive(char kind) {
  return kind == 'i' ? std::numeric_limits<Word>::max() / 2 : std::numeric_limits<Word>::max();
}

/// Returns whether all are at most `highest`.
template <typename Word>
bool narrow(const char* __restrict from, std::size_t count, Word highest,
            std::uint32_t* __restrict to) {
  // Unlike a branch, this vectorises. SSE2 cannot compare 64 bits, so there a borrow tells.
  Word excess = 0;
  for (std::size_t at = 0; at < count; ++at) {
    Word index = 0;
    std::memcpy(&index, from + at * sizeof(Word), sizeof(Word));
    if constexpr (sizeof(Word) == sizeof(std::uint64_t)) {
      excess |= (index | (highest - index)) >> 63U;
    } else {
      excess |= static_cast<Word>(index > highest);
    }
    to[at] = static_cast<std::uint32_t>(index);
  }
  return excess == 0;
}

}  // namespace

NumberList::NumberList(const Node& dataset, helper::Channel& channel, std::size_t room)
    : length_{dataset.length()}, tiles_{dataset, channel, room} {
  tiles_.start([this, first = hsize_t{0}]() mutable -> std::optional<Place> {
    if (first >= length_) return std::nullopt;
    return Place{std::exchange(first, first + tiles_.tile().row), 0};
  });
}

std::span<const char> NumberList::take(std::size_t count) {
  if (rest_.empty()) rest_ = tiles_.next();
  const std::span<const char> taken = rest_.first(std::min(rest_.size(), count * type().bytes));
  rest_ = rest_.subspan(taken.size());
  return taken;
}

void NumberList::read(std::size_t count, char* to) {
  while (count > 0) {
    const std::span<const char> bytes = take(count);
    to = std::ranges::copy(bytes, to).out;
    count -= bytes.size() / type().bytes;
  }
}

std::uint64_t NumberList::next_integer() {
  const char* const from = take(1).data();
  std::uint64_t number = 0;
  with_word(type().bytes, [&]<typename Word>(Word word) {
    std::memcpy(&word, from, sizeof(Word));
    number = word;
    if (type().kind == 'i')
      number =
          static_cast<std::uint64_t>(std::int64_t{static_cast<std::make_signed_t<Word>>(word)});
  });
  return number;
}

bool NumberList::read_indices(std::span<std::uint32_t> to, std::uint32_t limit) {
  bool inside = true;
  while (!to.empty()) {
    const std::span<const char> bytes = take(to.size());
    const std::size_t count = bytes.size() / type().bytes;
    with_word(type().bytes, [&]<typename Word>(Word) {
      const auto highest = std::min<std::uint64_t>(limit - 1, largest_positive<Word>(type().kind));
      inside &= narrow(bytes.data(), count, static_cast<Word>(highest), to.data());
    });
    to = to.subspan(count);
  }
  return inside;
}

}  // namespace weir::hdf5
