#pragma once

#include <weir/engine/buffer.hpp>
#include <weir/io/cells/cell_stream.hpp>

#include "cell_matrix.hpp"
#include "value_type.hpp"

namespace weir::hdf5 {

void write_name(helper::Channel& channel, std::string_view name);

/// Writes a matrix as a cell stream, without the features that are no genes.
class RunWriter {
 public:
  /// Writes the header and the names of the genes.
  RunWriter(const CellMatrix& matrix, const ValueType& type, helper::Channel& channel);

  /// Makes room for a run of that many entries in values() and indices().
  void reserve(std::size_t entries);
  [[nodiscard]] char* values() { return values_.data(); }
  [[nodiscard]] std::uint32_t* indices() { return indices_.data(); }

  /// Writes the first `entries` of them, which belong to the cell or gene `id`.
  void write(std::uint32_t id, std::size_t entries);

 private:
  void number_genes(const Names& types);
  std::size_t keep_genes(std::size_t entries);

  helper::Channel& channel_;
  cell_stream::Header header_;
  std::vector<std::uint32_t> gene_ids_;  // For each feature, unless all are genes.
  Buffer<char> values_;
  Buffer<std::uint32_t> indices_;
  Buffer<std::uint16_t> short_indices_;
};

}  // namespace weir::hdf5
