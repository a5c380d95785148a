#pragma once

#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/eigen/whole_vectors.hpp>
#include <weir/operators/store/entry_store.hpp>

// Between whole vectors and the lists of coordinates that pairs have.
namespace weir {

/// Lets the vectors look names up in the store as it is now, even after that has changed or gone.
void lend_names(const EntryStore& store, WholeVectors::Parts& parts);

/// For WholeVectors::Parts::each_name: one name for each id from the first on.
std::function<void(const WholeVectors::TakeName&)> names_from(std::uint64_t first_id,
                                                              std::vector<std::string> names);

/// Fills in the coordinates of the pairs of `result` from one column each, within `parts.memory` if
/// the options ask for that.
void list_coordinates(WholeVectors::Parts parts, const PairOptions& options, Eigenpairs& result);

/// For pairs that list all their coordinates: makes whole vectors of those, and then cuts the lists
/// to `sparsity`.
void gather_vectors(Eigenpairs& result, std::size_t sparsity);

}  // namespace weir
