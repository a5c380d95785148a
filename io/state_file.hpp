#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/fields.hpp>
#include <weir/engine/memory.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/io/ledger.hpp>

// The state format; docs/formats.md specifies it.
namespace weir {

/// A sketch, and the account of what went into it. The sketch's pending batches are the last lines
/// of the inputs that have one.
struct State {
  Snapshot sketch;
  std::vector<InputRecord> inputs{};
  /// The options for reading and fading that a pass takes over if it goes on from here.
  SavedValues recipe{};
};

/// Passes the bytes of a state file to `write`, a megabyte or two at a time.
void write_state(const State& state, const std::function<void(std::string_view)>& write);

/// The inverse: `read` fills its argument and returns how much, which is less only at the end.
/// Throws an InputError for any damage, and a BudgetError if the arrays exceed `most_bytes`. A long
/// log goes to `scratch`.
State read_state(const std::function<std::size_t(std::span<char>)>& read,
                 std::size_t most_bytes = physical_memory(),
                 const ScratchOptions& scratch = {ScratchOptions::none});

/// Replaces the file atomically and syncs it. On a failure an older file stays as it was.
void save_state(const std::string& path, const State& state);

/// Saves a state again and again as it grows. Of a sketch with a store it writes only what is new,
/// at the end of the same file. A crash or a failure leaves the last save whole.
class StateWriter {
 public:
  explicit StateWriter(std::string path);
  StateWriter(const StateWriter&) = delete;
  StateWriter& operator=(const StateWriter&) = delete;
  ~StateWriter();

  void save(const State& state, bool last);

 private:
  struct Open;

  [[nodiscard]] std::unique_ptr<Open> replace(const State& state, bool closed) const;
  void append(Open& open, const State& state, bool closed) const;

  std::string path_;
  std::unique_ptr<Open> open_;
};

/// The log of the state stays in the file, which is kept open. From a pipe it goes to scratch.
State load_state(const std::string& path, std::size_t most_bytes = physical_memory(),
                 const ScratchOptions& scratch = {});

/// The same in memory.
std::string encode_state(const State& state);
State decode_state(std::string_view bytes);

bool is_state_file(const std::string& path);

/// Throws now if a state could not be saved there, or would replace a file that is none.
void require_replaceable_by_state(const std::string& path);

}  // namespace weir
