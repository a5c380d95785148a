#pragma once

#include "cell_matrix.hpp"

// Each writes a whole cell stream.
namespace weir::hdf5 {

void stream_sparse(const CellMatrix& matrix, helper::Channel& channel);

/// Zeros are left out.
void stream_dense(const CellMatrix& matrix, helper::Channel& channel);

}  // namespace weir::hdf5
