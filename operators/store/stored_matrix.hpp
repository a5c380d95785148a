#pragma once

#include <weir/operators/linalg/lanczos.hpp>
#include <weir/operators/store/half_rule.hpp>
#include <weir/operators/store/row_numbers.hpp>

namespace weir {

/// The Hermitian matrix L + Lᴴ of a store, among the ids that occur in it.
struct StoredMatrix {
  LongHermitian product;
  /// Rising, as std::uint64_t.
  Chunk ids;
  /// Rearranges a vector of the product, in place, so that it follows `ids`.
  std::function<void(const Chunk& vector)> order_by_id;
};

/// Sorts the entries into tiles. Those in memory leave room there for the vectors of a Lanczos
/// step, `more_vectors`, and `keep_free` bytes beside them.
StoredMatrix tiled_matrix(const EntryStore& store, const HalfRule& rule, RowNumbers numbers,
                          const Workspace& workspace, std::size_t keep_free,
                          std::size_t more_vectors = 0);

/// Whether the store lists a matrix with those ids about once, nearly all of it in runs.
bool is_dense(const EntryStore& store, std::uint64_t first_id, std::uint64_t order);

/// Multiplies straight from the blocks of such a store, which must outlive the result.
StoredMatrix dense_matrix(const EntryStore& store, const HalfRule& rule, std::uint64_t first_id,
                          std::uint64_t order, const Workspace& workspace);

}  // namespace weir
