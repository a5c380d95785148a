#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/io/vertex_names.hpp>

namespace weir {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
// A longer dictionary is one of ids, whose order cannot matter.
constexpr std::int64_t most_ordered_levels = 10'000;
constexpr const char* table_name = "the table";

void require_readable(const ArrowColumn& column) {
  if (column.is_readable()) return;
  throw InputError{fmt::format(
      "column {} is neither numbers, text nor times, or mixes them; leave it out with `features`",
      quote(column.name))};
}

class ArrowTable final : public ArrowRecords {
 public:
  ArrowTable(const ArrowOpening& opening, std::span<const SideColumn> beside)
      : columns_{opening.columns},
        beside_{beside.begin(), beside.end()},
        marks_{opening.options.missing.value_or(std::vector<std::string>{})} {
    std::vector<Column> all;
    all.reserve(columns_.size() + beside.size());
    for (const ArrowColumn& column : columns_)
      all.push_back({column.name, column.is_text() || column.has_dictionary()});
    for (const SideColumn& column : beside) all.push_back({column.name});
    take_as_text(all, opening);
    const std::vector<bool> used = choose_columns(all, opening);

    schema->input = table_name;
    schema->layout = Layout::table;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!used[at]) continue;
      if (at < columns_.size()) describe(all[at], columns_[at], *opening.first.children[at]);
      schema->columns.push_back(std::move(all[at]));
      sources_.push_back(at);
    }
    if (sources_.empty()) throw InputError{"there are no columns"};
    record_bytes = sources_.size() * sizeof(double);
    for (const std::string& mark : marks_) {
      if (const auto number = parse_number(mark)) numeric_marks_.push_back(*number);
    }
  }

  void fill(const ArrowArray& array, std::size_t first, std::size_t count,
            Batch& batch) const override {
    const std::size_t width = sources_.size();
    batch.values.resize(count * width);
    for (std::size_t at = 0; at < width; ++at) {
      double* const out = batch.values.data() + at;
      const Column& column = schema->columns[at];
      if (sources_[at] >= columns_.size()) {
        const std::span values =
            beside_[sources_[at] - columns_.size()].values.subspan(batch.first_record, count);
        for (std::size_t row = 0; row < count; ++row) out[row * width] = values[row];
      } else if (column.categorical) {
        batch.levels.resize(width);
        load_levels(columns_[sources_[at]], *array.children[sources_[at]], first, count, out,
                    batch.levels[at]);
      } else {
        columns_[sources_[at]].load(*array.children[sources_[at]], first, count, column.origin, out,
                                    width);
        for (const double mark : numeric_marks_) {
          for (std::size_t row = 0; row < count; ++row) {
            if (out[row * width] + column.origin == mark) out[row * width] = no_value;
          }
        }
      }
    }
  }

 private:
  void take_as_text(std::vector<Column>& all, const ArrowOpening& opening) const {
    std::unordered_map<std::string_view, std::size_t> places;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!places.emplace(all[at].name, at).second)
        throw InputError{"two columns are called " + quote(all[at].name)};
    }
    for (const Column& known : opening.demand.known_columns) {
      if (const auto own = places.find(known.name); known.categorical && own != places.end())
        all[own->second].categorical = true;
    }
    for (const auto* names : {&opening.options.categorical, &opening.demand.categorical}) {
      for (const std::string& name : *names)
        all[find_column(std::span{all}.first(columns_.size()), name)].categorical = true;
    }
  }

  static std::vector<bool> choose_columns(const std::vector<Column>& all,
                                          const ArrowOpening& opening) {
    std::vector<bool> is_data = opening.is_data;
    is_data.resize(all.size(), true);
    const Demand& demand = opening.demand;
    std::vector<bool> used = demand.columns.empty() ? is_data : std::vector<bool>(all.size());
    const ColumnFinder finder{all};
    for (const auto* names : {&demand.columns, &demand.categorical}) {
      for (const std::string& name : *names) used[finder.find(name)] = true;
    }
    const auto last = std::find(is_data.rbegin(), is_data.rend(), true);
    if (demand.last_column && last != is_data.rend())
      used[static_cast<std::size_t>(is_data.rend() - last) - 1] = true;
    return used;
  }

  static void describe(Column& column, const ArrowColumn& source, const ArrowArray& first) {
    require_readable(source);
    if (!column.categorical) {
      column.rounding = source.rounding();
      std::optional<ArrowColumn::Value> value;
      for (std::int64_t row = 0; row < first.length && !value; ++row)
        value = source.at(first, static_cast<std::size_t>(row));
      if (value) column.origin = source.origin_for(*value);
      return;
    }
    const ArrowArray* const dictionary = first.dictionary;
    if (!source.ordered || dictionary == nullptr || dictionary->length > most_ordered_levels ||
        dictionary->null_count > 0)
      return;
    for (std::int64_t code = 0; code < dictionary->length; ++code)
      column.level_order.push_back(
          source.spelled({dictionary, static_cast<std::size_t>(dictionary->offset + code)}));
  }

  void load_levels(const ArrowColumn& source, const ArrowArray& array, std::size_t first,
                   std::size_t count, double* out, std::vector<std::string>& levels) const {
    std::unordered_map<std::string, double> codes;
    for (const std::string& mark : marks_) codes[mark] = no_value;
    const auto code_of = [&](ArrowColumn::Value value) {
      const auto [found, fresh] =
          codes.try_emplace(source.spelled(value), static_cast<double>(levels.size()));
      if (fresh) levels.push_back(found->first);
      return found->second;
    };
    for (std::size_t row = 0; row < count; ++row) {
      const std::optional<ArrowColumn::Value> value = source.at(array, first + row);
      out[row * sources_.size()] = value ? code_of(*value) : no_value;
    }
  }

  std::vector<ArrowColumn> columns_;
  std::vector<SideColumn> beside_;
  std::vector<std::size_t>
      sources_;  // Of each column of the schema: one of the above, in that order.
  std::vector<std::string> marks_;
  std::vector<double> numeric_marks_;
};

class ArrowEdges final : public ArrowRecords {
 public:
  explicit ArrowEdges(const ArrowOpening& opening) : columns_{opening.columns} {
    std::vector<std::string_view> header;
    std::vector<std::size_t> places;
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      if (!opening.is_data[at]) continue;
      header.push_back(columns_[at].name);
      places.push_back(at);
    }
    const EdgeRoles roles = edge_roles(header, table_name, opening.options, opening.demand);
    ends_ = {places[roles.source], places[roles.target]};
    if (roles.weight) weight_ = places[*roles.weight];
    for (const std::size_t end : ends_) {
      require_readable(columns_[end]);
      schema->named |= columns_[end].is_text();
    }
    if (weight_ && (columns_[*weight_].is_text() || !columns_[*weight_].is_readable()))
      throw InputError{"the weights in " + quote(columns_[*weight_].name) +
                       " are not numbers; `unweighted=true` ignores weights"};
    schema->input = table_name;
    schema->symmetry = Symmetry::edge_list;
    schema->bipartite = roles.bipartite;
    record_bytes = sizeof(Entry) + (schema->named ? 2 * sizeof(std::string_view) : 0);
  }

  void fill(const ArrowArray& array, std::size_t first, std::size_t count,
            Batch& batch) const override {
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
    const double number = value ? column.number(*value) : no_value;
    if (!std::isfinite(number))
      throw InputError{"the weight in " + quote(column.name) + " is missing, NaN or infinite"};
    return number;
  }

  std::vector<ArrowColumn> columns_;
  std::array<std::size_t, 2> ends_{};
  std::optional<std::size_t> weight_;
};

}  // namespace

std::unique_ptr<ArrowRecords> arrow_table(const ArrowOpening& opening,
                                          std::span<const SideColumn> beside) {
  return std::make_unique<ArrowTable>(opening, beside);
}

std::unique_ptr<ArrowRecords> arrow_edges(const ArrowOpening& opening) {
  return std::make_unique<ArrowEdges>(opening);
}

}  // namespace weir
