#include <array>
#include <cmath>
#include <limits>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/io/vertex_names.hpp>

namespace weir {
namespace {

class ArrowEdges final : public ArrowRecords {
 public:
  explicit ArrowEdges(const ArrowOpening& opening) : columns_{opening.columns} {
    std::vector<std::size_t> places;
    for (const std::size_t at : opening.data_columns()) {
      // A key such as part=3 would pass for the weights.
      const bool is_mere_key = opening.is_key(at) && !names_role(columns_[at].name);
      if (!columns_[at].is_instant() && !is_mere_key) {
        places.push_back(at);
      } else if (!opening.options.unweighted) {
        opening.options.notice(not_weights_notice(opening.input, columns_[at].name));
      }
    }
    const SpelledRows spelled{opening, places};
    const EdgeRoles roles = edge_roles(spelled.rows.front(), std::span{spelled.rows}.subspan(1),
                                       opening.input, opening.options, opening.demand);
    ends_ = {places[roles.source], places[roles.target]};
    if (roles.weight) weight_ = places[*roles.weight];
    for (const std::size_t end : ends_) {
      columns_[end].require_readable();
      schema->named |= columns_[end].is_text();
    }
    if (weight_ && (columns_[*weight_].is_text() || !columns_[*weight_].is_readable()))
      throw InputError{"the weights in " + quote(columns_[*weight_].name) +
                       " are not numbers; `unweighted=true` ignores weights"};
    read_as = FileFormat::edges;
    needed = {ends_[0], ends_[1]};
    if (weight_) needed.push_back(*weight_);
    field_names = roles.end_names;
    schema->symmetry = Symmetry::edge_list;
    schema->bipartite = roles.bipartite;
    record_bytes = sizeof(Entry) + (schema->named ? 2 * sizeof(std::string_view) : 0);
  }

  void fill(const ArrowArray& array, std::size_t first, std::size_t count,
            Batch& batch) const override {
    if (fill_plain(array, first, count, batch)) return;
    batch.entries.clear();
    for (std::size_t row = first; row < first + count; ++row) {
      try {
        batch.entries.push_back({vertex(array, ends_[0], row, batch),
                                 vertex(array, ends_[1], row, batch), weight(array, row)});
      } catch (const InputError& error) {
        throw RecordError{row - first, error.what()};
      }
    }
  }

 private:
  /// Column by column, for whole numbers that are all sound. The other way has the messages.
  bool fill_plain(const ArrowArray& array, std::size_t first, std::size_t count,
                  Batch& batch) const {
    batch.entries.resize(count);
    const std::span<Entry> entries = batch.entries;
    if (!columns_[ends_[0]].load_ids(*array.children[ends_[0]], first, entries, &Entry::row) ||
        !columns_[ends_[1]].load_ids(*array.children[ends_[1]], first, entries, &Entry::column))
      return false;
    std::vector<double> weights(weight_ ? count : 0);
    if (weight_)
      columns_[*weight_].load(*array.children[*weight_], first, count, 0, weights.data(), 1);
    for (std::size_t row = 0; row < count; ++row) entries[row].value = weight_ ? weights[row] : 1;
    return all_finite(weights);
  }

  std::uint64_t vertex(const ArrowArray& array, std::size_t end, std::size_t row,
                       Batch& batch) const {
    const ArrowColumn& column = columns_[end];
    const std::optional<ArrowColumn::Value> value = column.at(*array.children[end], row);
    if (value && column.is_text()) return vertex_id(batch.names.emplace_back(column.text(*value)));
    if (schema->named) batch.names.emplace_back();
    if (const auto id = value ? column.id(*value) : std::nullopt) return *id;
    throw InputError{"the vertex in " + quote(column.name) +
                     " is neither a name nor a whole number from 0"};
  }

  [[nodiscard]] double weight(const ArrowArray& array, std::size_t row) const {
    if (!weight_) return 1;
    const ArrowColumn& column = columns_[*weight_];
    const std::optional<ArrowColumn::Value> value = column.at(*array.children[*weight_], row);
    const double number = value ? column.number(*value) : std::numeric_limits<double>::quiet_NaN();
    if (!std::isfinite(number))
      throw InputError{"the weight in " + quote(column.name) + " is missing, NaN or infinite"};
    return number;
  }

  std::vector<ArrowColumn> columns_;
  std::array<std::size_t, 2> ends_{};
  std::optional<std::size_t> weight_;
};

}  // namespace

std::unique_ptr<ArrowRecords> arrow_edges(const ArrowOpening& opening) {
  return std::make_unique<ArrowEdges>(opening);
}

}  // namespace weir
