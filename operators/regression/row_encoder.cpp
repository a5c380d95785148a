#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/operators/regression/row_encoder.hpp>
#include <weir/operators/shift.hpp>

namespace weir {
namespace {

constexpr std::uint64_t most_columns = 1 << 20U;

Design::Kind kind_of(const Schema& schema) {
  if (schema.layout == Layout::entries) return Design::Kind::entries;
  return schema.labelled ? Design::Kind::growing : Design::Kind::table;
}

}  // namespace

void RowEncoder::begin(const Batch& batch) {
  if (!schema_ || !schema_->same_rows(*batch.schema)) {
    schema_.reset();
    bind(*batch.schema);
    schema_ = batch.schema;
  }
  if (design_.kind == Design::Kind::growing && options_.features.empty()) discover_features(batch);
  if (design_.kind == Design::Kind::table && !design_.shifted) choose_shifts(batch);
  level_slots_.resize(factors_.size());
  for (std::size_t at = 0; at < factors_.size(); ++at) {
    level_slots_[at].assign(batch.levels.empty() ? 0 : batch.levels[factors_[at].second].size(),
                            KeyIndex::absent);
  }
}

void RowEncoder::bind(const Schema& schema) {
  const Design::Kind kind = kind_of(schema);
  if (design_.kind != Design::Kind::empty && design_.kind != kind) {
    throw InputError{
        "its format does not go with the inputs before it: tables, LIBSVM rows and loose entries "
        "cannot be mixed"};
  }
  if (kind == Design::Kind::growing) {
    if (!options_.weights.empty() || !options_.cluster.empty() ||
        (!options_.target.empty() && options_.target != "label")) {
      throw InputError{
          "in LIBSVM rows the target is the label, and there are no weights or clusters"};
    }
    columns_ = {{"label"}};
    sparse_features_ = {};
    std::vector<std::string> names = options_.features;
    for (std::size_t at = names.size(); at < design_.features.size(); ++at)
      names.push_back(design_.features[at].name);
    for (const std::string& name : names) {
      if (sparse_features_.insert(feature_id(name)) + 1 == columns_.size())
        columns_.push_back({name});
    }
  } else if (!schema.columns.empty()) {
    columns_ = schema.columns;
  } else if (schema.width == 0 || schema.width > most_columns) {
    throw InputError{fmt::format("a matrix [X y] must declare from 1 to {} columns", most_columns)};
  } else {
    columns_ = numbered_columns(schema.width);
  }
  if (design_.kind == Design::Kind::empty) {
    RegressionOptions options = options_;
    if (kind == Design::Kind::growing) options.target = "label";
    design_.define(kind, columns_, options);
  }
  bind_columns();
  grown_();
}

void RowEncoder::bind_columns() {
  const ColumnFinder finder{columns_};
  runs_.clear();
  offsets_ = Vector::Zero(to_index(design_.dense));
  for (Index slot = Design::target; slot < offsets_.size(); ++slot) {
    const Design::Slot& described = design_.slots[to_size(slot)];
    const auto column = to_index(finder.find(described.name, false));
    offsets_(slot) = columns_[to_size(column)].origin - described.shift;
    if (runs_.empty() || runs_.back().column + runs_.back().length != column)
      runs_.push_back({column, slot, 0});
    ++runs_.back().length;
  }
  factors_.clear();
  for (std::size_t at = 0; at < design_.features.size(); ++at) {
    if (design_.features[at].categorical)
      factors_.emplace_back(at, finder.find(design_.features[at].name, true));
  }
  if (!options_.weights.empty()) weight_column_ = finder.find(options_.weights, false);
  if (!options_.cluster.empty()) cluster_column_ = find_column(columns_, options_.cluster);
}

void RowEncoder::discover_features(const Batch& batch) {
  const std::size_t before = columns_.size();
  for (const Entry& entry : batch.entries) {
    if (sparse_features_.insert(entry.column) + 1 < columns_.size()) continue;
    columns_.push_back({std::to_string(entry.column)});
    design_.add_numeric(columns_.back().name);
  }
  if (columns_.size() == before) return;
  bind_columns();
  grown_();
}

void RowEncoder::choose_shifts(const Batch& batch) {
  std::vector<ShiftSample> samples(design_.dense);
  std::vector<double> origins(design_.dense);
  for (std::size_t record = 0;
       record < batch.records() && samples[Design::target].size() < ShiftSample::rows; ++record) {
    const double* const row = row_of(batch, record);
    for (const Run& run : runs_) {
      for (Index at = 0; at < run.length; ++at) {
        origins[to_size(run.slot + at)] = columns_[to_size(run.column + at)].origin;
        samples[to_size(run.slot + at)].add(row[run.column + at]);
      }
    }
  }
  if (samples[Design::target].size() == 0 && batch.empty_rows == 0) return;
  for (std::size_t at = Design::target; at < design_.dense; ++at) {
    Design::Slot& slot = design_.slots[at];

    // A sketch without an intercept would only have to add the shift back.
    const bool pointless = !options_.intercept && options_.method != RegressionMethod::exact;
    const double median = pointless ? 0 : samples[at].median();
    const double size = std::max(-samples[at].lowest(), samples[at].highest());
    if (size > 1e120 || (size > 0 && size < 1e-120)) {
      throw InputError{fmt::format("column {} is outside 1e-120 to 1e120 in size; rescale it",
                                   quote(slot.name))};
    }
    slot.exact_origin = origins[at] != 0;
    slot.shift = origins[at] + (slot.exact_origin ? std::floor(median) : median);
  }
  design_.shifted = true;
  bind_columns();
}

std::uint64_t RowEncoder::column_of(const Entry& entry, const Schema& schema) const {
  return schema.labelled ? std::uint64_t{sparse_features_.find(entry.column)} + 1
                         : entry.column - schema.first_id;
}

bool RowEncoder::encode_sparse(const Batch& batch, SparsePanel& panel) const {
  const Schema& schema = *batch.schema;
  if (schema.layout != Layout::sparse_rows || weight_column_ || cluster_column_) return false;
  // The ones, the target and every shifted column are in each row.
  std::vector<SparsePanel::Term> common{{Design::ones, 1}};
  std::vector<std::uint32_t> places(design_.dense, KeyIndex::absent);
  for (std::uint32_t slot = Design::target; slot < design_.dense; ++slot) {
    if (slot != Design::target && offsets_(slot) == 0) continue;
    places[slot] = static_cast<std::uint32_t>(common.size());
    common.push_back({slot, offsets_(slot)});
  }
  // BLAS does about a hundred products in the time of one that is scattered and exact.
  const std::size_t terms = batch.entries.size() + common.size() * batch.records();
  const bool sparse = 8 * terms <= design_.dense * batch.records() &&
                      terms <= 3 * (batch.entries.size() + batch.records());
  const auto finite = [](const Entry& entry) { return std::isfinite(entry.value); };
  if (!sparse || !all_finite(batch.values) || !std::ranges::all_of(batch.entries, finite))
    return false;

  const std::vector<std::uint32_t> slots = column_slots();
  panel.terms.clear();
  panel.ends.clear();
  for (std::size_t record = 0; record < batch.records(); ++record) {
    const std::size_t first = panel.terms.size();
    panel.terms.insert(panel.terms.end(), common.begin(), common.end());
    if (schema.labelled) panel.terms[first + Design::target].value += batch.values[record];
    for (const Entry& entry : batch.sparse_row(record)) {
      const std::uint64_t column = column_of(entry, schema);
      if (column >= slots.size() || slots[column] == KeyIndex::absent) continue;
      const std::uint32_t place = places[slots[column]];
      place == KeyIndex::absent ? panel.terms.push_back({slots[column], entry.value})
                                : void(panel.terms[first + place].value += entry.value);
    }
    panel.ends.push_back(panel.terms.size());
  }
  return true;
}

const double* RowEncoder::row_of(const Batch& batch, std::size_t record) {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::table) return batch.table().data() + record * columns_.size();
  dense_row_.assign(columns_.size(), 0);
  if (record >= batch.row_ends.size()) return dense_row_.data();
  if (schema.labelled) dense_row_[0] = batch.values[record];
  for (const Entry& entry : batch.sparse_row(record)) {
    const std::uint64_t column = column_of(entry, schema);
    if (column < dense_row_.size()) dense_row_[column] += entry.value;
  }
  return dense_row_.data();
}

bool RowEncoder::any_missing(const double* row, std::size_t record) {
  bool missing = false;
  const auto look = [&](std::size_t column) {
    if (std::isinf(row[column]))
      throw RecordError{record, fmt::format("column {} ({}) is infinite", column + 1,
                                            quote(columns_[column].name))};
    missing |= std::isnan(row[column]);
    if (missing && first_missing_.empty()) first_missing_ = columns_[column].name;
  };
  for (const Run& run : runs_) {
    for (Index at = 0; at < run.length; ++at) look(to_size(run.column + at));
  }
  for (const auto& factor : factors_) look(factor.second);
  if (weight_column_) look(*weight_column_);
  if (cluster_column_) look(*cluster_column_);
  return missing;
}

PlainRows RowEncoder::plain_rows(const Batch& batch, std::size_t first, std::size_t most) const {
  if (batch.schema->layout != Layout::table || !factors_.empty() || weight_column_ ||
      cluster_column_)
    return {};
  const std::size_t width = columns_.size();
  most = std::min(most, batch.records() - first);
  std::size_t rows = batch.finite ? most : 0;
  while (rows < most && all_finite(batch.table().subspan((first + rows) * width, width))) ++rows;
  return {batch.table().data() + first * width, rows, width, runs_, offsets_.data()};
}

RowEncoder::Outcome RowEncoder::encode(const Batch& batch, std::size_t record, Panel& panel) {
  const double* const row = last_row_ = row_of(batch, record);
  auto values = panel.values.col(panel.rows);
  values(Design::ones) = 1;
  for (const Run& run : runs_) {
    values.segment(run.slot, run.length) = Eigen::Map<const Vector>{row + run.column, run.length} +
                                           offsets_.segment(run.slot, run.length);
  }
  const double weight =
      weight_column_ ? row[*weight_column_] + columns_[*weight_column_].origin : 1;
  // One sum is finite for nearly every row, which spares a test of each value.
  double sum = values.sum() + weight + (cluster_column_ ? row[*cluster_column_] : 0);
  for (const auto& factor : factors_) sum += row[factor.second];
  if (weight_column_ && weight < 0) {
    throw RecordError{record, fmt::format("the weight in column {} ({}) is negative: {}",
                                          *weight_column_ + 1, quote(options_.weights), weight)};
  }
  if (!std::isfinite(sum) && any_missing(row, record)) return Outcome::missing;
  if (weight == 0) return Outcome::weightless;
  if (weight_column_) values *= std::sqrt(weight);

  for (std::size_t at = 0; at < factors_.size(); ++at) {
    const auto [feature, column] = factors_[at];
    const auto code = static_cast<std::size_t>(row[column]);
    std::uint32_t& slot = level_slots_[at].at(code);
    if (slot == KeyIndex::absent) {
      try {
        slot = design_.level_slot(feature, batch.levels[column][code]);
        grown_();
      } catch (const Error& error) {
        throw RecordError{record, error.what()};
      }
    }
    panel.levels[to_size(panel.rows) * panel.factors + at] = slot;
  }
  ++panel.rows;
  return Outcome::taken;
}

std::string RowEncoder::cluster(const Batch& batch) const {
  const std::size_t column = cluster_column_.value_or(0);
  const double value = last_row_[column];
  if (columns_[column].categorical) return batch.levels[column][static_cast<std::size_t>(value)];
  return fmt::format("{:.19g}", static_cast<long double>(value) + columns_[column].origin);
}

std::vector<std::uint32_t> RowEncoder::column_slots() const {
  std::vector<std::uint32_t> slots(columns_.size(), KeyIndex::absent);
  for (const Run& run : runs_) {
    for (Index at = 0; at < run.length; ++at)
      slots[to_size(run.column + at)] = static_cast<std::uint32_t>(run.slot + at);
  }
  return slots;
}

}  // namespace weir
