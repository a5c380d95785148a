#pragma once

#include <optional>

#include <weir/operators/store/row_matrix.hpp>

namespace weir {

/// The entries of a store as a RowMatrix, with the ids that its rows and columns stand for.
struct Arrangement {
  /// Puts a vector over the columns in the order of their ids. One over the rows is so already.
  void order_by_id(const Chunk& vector, const Workspace& workspace) const;

  SharedStore store;
  IdRange rows;
  IdRange columns;
  bool transposed = false;  ///< Its rows are the columns of the store.
  Chunk row_ids{};          ///< Rising, as std::uint64_t.
  Chunk column_ids{};
  Chunk column_numbers{};  ///< The column of each id, unless they are in order.
};

struct ArrangeOptions {
  /// The longer side may become the rows, whose vectors no product has to hold.
  bool may_transpose = true;
  /// Columns may be numbered by falling degree, so that the busiest share the cache.
  bool by_degree = true;
  /// What the solver needs in memory for each column.
  std::size_t bytes_per_column = 0;
  /// Ids that get a column even without an entry, if the rows can be used as they are.
  IdRange declared_columns{};
};

/// Rising rows are used as they are if they suit. Otherwise the ids are numbered, and the entries
/// sorted.
Arrangement arrange(const SharedStore& store, const ArrangeOptions& options,
                    const Workspace& workspace);

/// For a square matrix, whose rows and columns get the same numbers.
Arrangement arrange_square(const EntryStore& store, const Workspace& workspace);

/// A vector over a whole range, from one over some rising `ids` within it. The others get `absent`.
Chunk spread_out(const Chunk& values, const Chunk& ids, IdRange range, double absent,
                 const Workspace& workspace);

/// The first `count` ids of a range that are not among the rising `ids`.
std::vector<std::uint64_t> absent_ids(const Chunk& ids, IdRange declared, std::size_t count);

}  // namespace weir
