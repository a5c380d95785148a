#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/engine/sketch.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

struct WriteOptions {
  /// By default the extension says, and otherwise it is mtx or edges for entries and csv for rows.
  std::optional<FileFormat> format{};
  /// Compress with zstd, as a path that ends in .zst does anyway.
  bool compress = false;
  /// What a Matrix Market or .npy header must state before the first record.
  std::optional<std::uint64_t> records{};
};

/// A sink that writes batches to a file, which appears only on finish(); "-" is standard output.
class Writer : public Sink {
 public:
  virtual void finish() = 0;
};

std::unique_ptr<Writer> create_writer(const std::string& path, const WriteOptions& options = {});

/// Whether such a writer spells its numbers out.
bool writes_text(const std::string& path, const WriteOptions& options);

/// What precedes the values of a matrix in a .npy file. `type` is as NumPy spells it.
std::string npy_header(std::string_view type, std::uint64_t rows, std::uint64_t columns,
                       bool by_column);

/// Users' text as one CSV cell: quoted where needed, and never the start of a formula.
std::string csv_cell(std::string_view text);

}  // namespace weir
