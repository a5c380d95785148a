#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/choices.hpp>
#include <weir/io/text/dates.hpp>

namespace weir {

class Ledger;

enum class FileFormat : std::uint8_t { mtx, edges, csv, libsvm, npy, uci, weir };
constexpr auto choices(FileFormat /*tag*/) {
  return words("mtx", "edges", "csv", "libsvm", "npy", "uci", "weir");
}

/// Every field that is left unset is worked out from the input.
struct ReadOptions {
  std::optional<FileFormat> format{};
  /// Take the columns of a matrix as its rows.
  bool transpose = false;

  // Edge lists.
  bool unweighted = false;
  std::optional<bool> named_vertices{};

  // Tables.
  std::optional<bool> header{};
  std::optional<char> separator{};
  std::optional<char> decimal_point{};
  DateOrder dates = DateOrder::unknown;
  std::vector<std::string> categorical{};

  /// Deliver records as they arrive, instead of in batches of a fixed size.
  bool live = false;
  /// The order of the inputs does not matter, so compressed files may take turns batch by batch
  /// and be decompressed side by side.
  bool interleave = false;
  /// Keeps count of what was read. Inputs that it lists already go on where they stopped.
  Ledger* ledger = nullptr;
  /// Also hash what is read, which a ledger needs only if it will be saved.
  bool digests = true;
  /// Read only this share of a plain file, cut at line ends.
  std::uint32_t part = 0;
  std::uint32_t parts = 1;
  /// Told of choices that were made for the user, and of producers that were cut off.
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  /// The marks of a missing value in a table, in place of the usual ones.
  std::optional<std::vector<std::string>> missing{};
};

}  // namespace weir
