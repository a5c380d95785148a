#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/memory.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/io/ledger.hpp>

// The state format; docs/formats.md specifies it.
namespace weir {

inline constexpr std::uint32_t state_version = 1;

/// A sketch, and the account of what went into it.
struct State {
  Snapshot sketch;
  std::vector<InputRecord> inputs{};
};

/// Passes the bytes of a state file to `write`, a megabyte at a time.
void write_state(const State& state, const std::function<void(std::string_view)>& write);

/// The inverse: `read` fills its argument and returns how much, which is less only at the end.
/// Throws an InputError for any damage, and a BudgetError if the arrays exceed `most_bytes`.
State read_state(const std::function<std::size_t(std::span<char>)>& read,
                 std::size_t most_bytes = physical_memory());

/// Replaces the file atomically and syncs it. On a failure an older file stays as it was.
void save_state(const std::string& path, const State& state);

State load_state(const std::string& path, std::size_t most_bytes = physical_memory());

/// The same in memory.
std::string encode_state(const State& state);
State decode_state(std::string_view bytes);

bool is_state_file(const std::string& path);

}  // namespace weir
