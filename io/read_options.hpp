#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/choices.hpp>
#include <weir/engine/dates.hpp>
#include <weir/engine/demand.hpp>
#include <weir/engine/fields.hpp>
#include <weir/io/input_path.hpp>

namespace weir {

class Ledger;

enum class FileFormat : std::uint8_t { mtx, edges, csv, libsvm, npy, uci, weir, square, hdf5 };
constexpr auto choices(FileFormat /*tag*/) {
  return words("mtx", "edges", "csv", "libsvm", "npy", "uci", "weir", "square", "hdf5");
}

/// What becomes of a row with a cell such as "Total".
enum class Totals : std::uint8_t { stop, skip, keep };
constexpr auto choices(Totals /*tag*/) { return words("stop", "skip", "keep"); }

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
  /// Columns whose numbers may be longer than a double come as text, with a Column::spelling.
  bool keeps_digits = false;
  /// Told of choices that were made for the user, and of producers that were cut off.
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  /// The marks of a missing value in a table, in place of the usual ones.
  std::optional<std::vector<std::string>> missing{};
  Totals totals = Totals::stop;
  /// Whether the features of LIBSVM count from 0 or from 1.
  std::optional<std::uint64_t> first_index{};
  /// Which matrix of an HDF5 file: one of AnnData's layers, "raw", or a genome of Cell Ranger 2.
  std::optional<std::string> layer{};

  /// For a pass that several processes divide.
  struct Share {
    /// Read only this part of a plain file, cut at line ends or between row groups.
    std::uint32_t part = 0;
    std::uint32_t parts = 1;
    std::uint64_t file_size = 0;  ///< What all of them take its size to be.
    /// Another process reads it, but its columns hold for all.
    std::optional<InputPath> first_input{};
  };
  Share share{};

  /// A file's last line that lacks its line break goes to the ledger instead of to the sinks.
  bool hold_last_lines = false;
  /// These options were asked for, so it is an error if the format has no use for one.
  std::vector<std::string> given{};
};

/// The options for reading `wanted`. If the format is `found`, the table says which have no effect.
Fields fields(ReadOptions& options, Records wanted = Records::natural,
              std::optional<FileFormat> found = {});

}  // namespace weir
