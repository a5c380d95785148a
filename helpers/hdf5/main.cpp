// weir-hdf5 turns the single-cell files of AnnData and Cell Ranger into a cell stream.
#include <weir/engine/error.hpp>

#include "matrix_streams.hpp"
#include "run_writer.hpp"

namespace weir::hdf5 {
namespace {

void stream_file(helper::Channel& channel, const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw OptionError{"expected matrix or cells, a file and a layer"};
  const CellMatrix matrix = find_matrix(Node::open_file(arguments[1]), arguments[2]);
  if (arguments[0] == "cells") {
    matrix.cell_names.each(channel, [&](std::string_view name) { write_name(channel, name); });
  } else if (matrix.storage == CellMatrix::Storage::dense) {
    stream_dense(matrix, channel);
  } else {
    stream_sparse(matrix, channel);
  }
}

}  // namespace
}  // namespace weir::hdf5

int main(int count, char** words) { weir::helper::serve(count, words, weir::hdf5::stream_file); }
