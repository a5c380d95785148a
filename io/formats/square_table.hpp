#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include <weir/io/formats/format.hpp>

// A dense matrix that was saved as a table, such as a correlation matrix.
namespace weir {

struct SquareShape {
  bool header = false;
  bool row_labels = false;
  bool matched = false;  ///< Rows are found by their labels, and not by their order.
};

/// Turns the rows of a square table into entries, for a file or a data frame.
class SquareCells {
 public:
  /// Row labels are the table's first column, which is text. Describes the matrix in `entries`.
  SquareCells(std::shared_ptr<const Schema> table, SquareShape shape, Schema& entries);

  [[nodiscard]] std::size_t order() const { return vertices_.size(); }

  /// Appends entries, whose row is for now the place of their label, if they have one.
  void append(const Batch& table, Batch& batch) const;

  /// Gives them their rows, once it is known how many entries came before.
  void settle(Batch& batch, std::uint64_t before) const;

  void require_all(std::uint64_t entries) const;

 private:
  struct Vertex {
    std::uint64_t id;
    std::string_view name;
    double origin;
  };

  void append_row(const Batch& table, std::size_t row, Batch& batch) const;

  std::shared_ptr<const Schema> table_;  // Holds the names.
  bool named_ = false;
  std::vector<Vertex> vertices_;
  std::map<std::string, std::size_t> places_;  // Empty unless rows are found by their labels.
};

/// From the fields of the first lines. Gives nothing for an edge list, and throws an InputError if
/// they could be either.
std::optional<SquareShape> find_square(std::span<const std::vector<std::string_view>> rows,
                                       const ReadOptions& options);

std::unique_ptr<Format> open_square_table(Opening& opening, SquareShape square);

}  // namespace weir
