#pragma once

#include <cstddef>
#include <functional>

namespace weir {

/// Runs `task(0)` to `task(count - 1)` on the current arena. Callers fix `count` by the data and
/// give each task its own output, so that results do not depend on the thread count.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

/// Of the current arena. It may decide how work is grouped, but never what the result is.
std::size_t thread_count();

/// The `part`-th of `parts` nearly equal stretches of [0, size).
struct Share {
  Share(std::size_t size, std::size_t part, std::size_t parts)
      : begin{size * part / parts}, end{size * (part + 1) / parts} {}

  [[nodiscard]] std::size_t size() const { return end - begin; }

  std::size_t begin;
  std::size_t end;
};

/// The number of pieces of `piece` that cover `size`.
constexpr std::size_t pieces_in(std::size_t size, std::size_t piece) {
  return (size + piece - 1) / piece;
}

}  // namespace weir
