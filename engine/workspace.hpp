#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include <weir/engine/chunk.hpp>
#include <weir/engine/scratch.hpp>

namespace weir {

/// Thrown by a solver that was told to stop before it had anything to show.
class Interrupted : public Error {
 public:
  Interrupted() : Error{"the solve was interrupted"} {}
};

/// What a solver may use: an amount of memory, and scratch beyond that. Copies share one account.
class Workspace {
 public:
  /// Memory counts as taken while its lease lives.
  using Lease = std::shared_ptr<const void>;

  /// `scratch` may be null.
  explicit Workspace(std::size_t bytes, std::shared_ptr<Scratch> scratch = nullptr);

  [[nodiscard]] std::size_t free() const { return *free_; }
  [[nodiscard]] const std::shared_ptr<Scratch>& scratch() const { return scratch_; }

  /// For memory that the caller allocates. Throws a BudgetError if less is free.
  [[nodiscard]] Lease lease(std::size_t bytes) const;

  /// A chunk in memory, whose content is not set. Throws as lease() does.
  [[nodiscard]] Chunk allocate(std::size_t bytes) const;

  /// How many tasks may work side by side with buffers of their own. It follows from the budget,
  /// not from the threads, so that results do not depend on those.
  [[nodiscard]] std::size_t lanes() const { return lanes_; }

  /// For the end of a step that went through that many bytes, and so may have left many freed
  /// buffers in the heap.
  static void tidy_after(std::uint64_t bytes);

  /// Runs `work` on no more threads than there are lanes, since each has buffers and a heap of its
  /// own.
  void on_lanes(const std::function<void()>& work) const;

  /// An account of its own for that many of these bytes, which count as taken while it is in use.
  /// Tasks that each have one do not depend on which of them comes first.
  [[nodiscard]] Workspace part(std::size_t bytes) const;

  /// The same account with at most that many lanes, and at least one.
  [[nodiscard]] Workspace with_lanes(std::size_t most) const;

  /// Throws Interrupted unless `proceed` agrees. Long steps call it between their rounds.
  void check_in() const;

  std::function<bool()> proceed{};

 private:
  std::shared_ptr<std::atomic<std::size_t>> free_;
  std::shared_ptr<Scratch> scratch_;
  std::size_t lanes_;
};

/// Makes chunks: in memory as long as that leaves `keep_free` bytes of the workspace, and after
/// that in a scratch file of its own. Without scratch they are all in memory.
class Shelf {
 public:
  Shelf(Workspace workspace, std::size_t keep_free)
      : workspace_{std::move(workspace)}, keep_free_{keep_free} {}

  /// Its content is not set.
  [[nodiscard]] Chunk make(std::size_t bytes);

  template <typename T>
  [[nodiscard]] Chunk put(std::span<T> values) {
    const Chunk chunk = make(values.size_bytes());
    chunk.write(0, values);
    return chunk;
  }

 private:
  Workspace workspace_;
  std::size_t keep_free_;
  Chunk spare_;  // Small chunks are cut from large ones, which get huge pages.
  std::size_t made_ = 0;
  std::shared_ptr<ScratchFile> file_;
};

}  // namespace weir
