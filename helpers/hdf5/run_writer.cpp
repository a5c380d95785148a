#include "run_writer.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include <weir/engine/error.hpp>

namespace weir::hdf5 {
namespace {

constexpr std::uint32_t not_a_gene = std::numeric_limits<std::uint32_t>::max();

template <typename T>
std::span<const char> first_bytes(const Buffer<T>& buffer, std::size_t count) {
  return {reinterpret_cast<const char*>(buffer.data()), count * sizeof(T)};
}

}  // namespace

void write_name(helper::Channel& channel, std::string_view name) {
  if (name.size() > cell_stream::longest_name) damaged("one of its names is too long");
  channel.write_value(static_cast<std::uint32_t>(name.size()));
  channel.write(name);
}

RunWriter::RunWriter(const CellMatrix& matrix, const ValueType& type, helper::Channel& channel)
    : channel_{channel},
      header_{.cells = matrix.cells,
              .genes = matrix.features,
              .by_gene = matrix.storage == CellMatrix::Storage::by_feature,
              .value_kind = static_cast<std::uint8_t>(type.kind),
              .value_bytes = static_cast<std::uint8_t>(type.bytes),
              .stored_bytes = static_cast<std::uint8_t>(type.stored_bytes)} {
  if (matrix.feature_types) number_genes(*matrix.feature_types);
  channel.write_value(header_);
  std::size_t feature = 0;
  matrix.feature_names.each(channel, [&](std::string_view name) {
    if (gene_ids_.empty() || gene_ids_[feature++] != not_a_gene) write_name(channel, name);
  });
}

void RunWriter::number_genes(const Names& types) {
  channel_.claim(types.size() * sizeof(std::uint32_t), "the list of its features");
  gene_ids_.reserve(types.size());
  header_.genes = 0;
  types.each(channel_, [&](std::string_view type) {
    gene_ids_.push_back(type == "Gene Expression" ? header_.genes++ : not_a_gene);
  });
  if (header_.genes == 0) throw InputError{"none of its features is of the type 'Gene Expression'"};
  if (header_.genes == gene_ids_.size()) gene_ids_.clear();
}

void RunWriter::reserve(std::size_t entries) {
  if (entries <= indices_.size()) return;
  const std::size_t entry_bytes =
      header_.value_bytes + sizeof(std::uint32_t) + sizeof(std::uint16_t);
  channel_.claim((entries - indices_.size()) * entry_bytes, "holding one of its cells");
  values_.resize(entries * header_.value_bytes);
  indices_.resize(entries);
  short_indices_.resize(entries);
}

std::size_t RunWriter::keep_genes(std::size_t entries) {
  std::size_t kept = 0;
  char* const all_values = values();
  std::uint32_t* const all_indices = indices();
  with_word(header_.value_bytes, [&]<typename Word>(Word) {
    for (std::size_t at = 0; at < entries; ++at) {
      const std::uint32_t gene = gene_ids_[all_indices[at]];
      if (gene == not_a_gene) continue;
      std::memmove(all_values + kept * sizeof(Word), all_values + at * sizeof(Word), sizeof(Word));
      all_indices[kept++] = gene;
    }
  });
  return kept;
}

void RunWriter::write(std::uint32_t id, std::size_t entries) {
  if (!gene_ids_.empty()) entries = keep_genes(entries);
  if (entries == 0) return;
  channel_.write_value(cell_stream::Run{id, static_cast<std::uint32_t>(entries)});
  channel_.write(first_bytes(values_, entries * header_.value_bytes));
  if (header_.index_bytes() == sizeof(std::uint32_t)) {
    channel_.write(first_bytes(indices_, entries));
    return;
  }
  std::copy_n(indices_.begin(), entries, short_indices_.begin());
  channel_.write(first_bytes(short_indices_, entries));
}

}  // namespace weir::hdf5
