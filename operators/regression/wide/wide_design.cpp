#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/regression/fit.hpp>
#include <weir/operators/regression/solve/model.hpp>
#include <weir/operators/regression/wide/wide_design.hpp>

namespace weir {
namespace {

// The vectors of the solver take about as much, and give way to the coefficients.
constexpr std::size_t bytes_per_wide_column = 64 + sizeof(Coefficient);
// Taking the means off a product afterwards loses as many digits as their squares have beside the
// variances.
constexpr double most_mean_squares = 100;

}  // namespace

WideDesign::WideDesign(const RegressionState& state, const Workspace& workspace)
    : state_{state}, summed_{state.gram()} {
  const WideRows& wide = state.wide.value();
  const EntryStore::Totals& totals = wide.store.entries().totals();
  if (totals.entries == 0) throw InputError{"the rows have no entries"};
  require_few_empty_rows(wide.store.numbers().rows(), totals.entries);
  const auto require_room = [&](std::size_t count) {
    state.require_workspace(workspace, count * bytes_per_wide_column + workspace.free() / 8,
                            fmt::format("a fit of {} columns", count));
  };
  require_room(wide.columns.width);
  arranged_ = arrange(
      borrow(wide.store.entries()),
      {.may_transpose = false, .by_degree = false, .bytes_per_column = bytes_per_wide_column},
      workspace);
  require_room(arranged_.columns.size);
  columns_.resize(arranged_.columns.size);
  arranged_.column_ids.read(0, std::span{columns_});
  add_summed_columns();
  lease_ =
      workspace.lease(std::min(workspace.free() / 4 * 3, columns_.size() * bytes_per_wide_column));
  of_rows_ = make_vector(workspace, arranged_.rows.size);
  matrix_.emplace(arranged_.store, arranged_.rows, arranged_.columns, workspace);

  rows = state.rows + wide.store.numbers().rows();
  if (wide.columns.weight == WideRows::no_column) {
    unlisted_rows_ =
        static_cast<double>(wide.store.numbers().rows()) - static_cast<double>(arranged_.rows.size);
  } else {
    weights_ = make_vector(workspace, arranged_.rows.size);
    read_weights(wide.columns.weight);
  }
  measure_columns(state.spec.intercept);
}

Index WideDesign::place_of(std::uint64_t column) const {
  const auto stored_end = columns_.begin() + to_index(arranged_.columns.size);
  auto found = std::lower_bound(columns_.begin(), stored_end, column);
  if (found == stored_end || *found != column)
    found = std::find(stored_end, columns_.end(), column);
  return found == columns_.end() ? -1 : found - columns_.begin();
}

void WideDesign::add_summed_columns() {
  if (state_.rows == 0) summed_ = Gram{};
  for (std::size_t slot = Design::target; slot < summed_.size(); ++slot) {
    const std::uint64_t column =
        slot == Design::target ? 0 : feature_id(state_.design.slots[slot].name) + 1;
    if (place_of(column) < 0) columns_.push_back(column);
    places_of_slots_.push_back(place_of(column));
  }
}

Chunk WideDesign::stored_part(Vector& v) const {
  return Chunk{std::as_writable_bytes(std::span{v.data(), arranged_.columns.size})};
}

void WideDesign::read_weights(std::uint64_t column) {
  Vector unit = Vector::Zero(std::ssize(columns_));
  if (place_of(column) >= 0) unit(place_of(column)) = 1;
  matrix_.value().times(stored_part(unit), weights_);
  const std::uint64_t all = std::exchange(rows, 0);
  read_stretches(weights_, [&](std::size_t, std::span<const double> weights) {
    if (as_vector(weights).minCoeff() < 0) throw InputError{"a weight is negative"};
    rows += to_size((as_vector(weights).array() > 0).count());
  });
  dropped_rows = all - rows;
  if (rows == 0) throw InputError{"no row is usable: all have a weight of zero"};
}

/// out = AᵀW t and sum = 1ᵀW t, for t = A v + constant. Returns tᵀW t.
double WideDesign::products(Vector& v, double constant, Vector& out, double& sum) const {
  matrix_.value().times(stored_part(v), of_rows_);
  sum = unlisted_rows_ * constant;
  double length = sum * constant;
  Buffer<double> buffer;
  change_stretches(of_rows_, [&](std::size_t first, std::span<double> values) {
    const Vector plain = as_vector(values).array() + constant;
    as_vector(values) = plain;
    if (weights_.size() > 0)
      as_vector(values).array() *= as_vector(weights_.view(first, values.size(), buffer)).array();
    sum += as_vector(values).sum();
    length += as_vector(values).dot(plain);
  });
  out.setZero();
  matrix_.value().transposed_times(of_rows_, stored_part(out));
  if (summed_.size() == 0) return length;

  std::vector<DoubleDouble> weights{constant};
  for (const Index place : places_of_slots_) weights.emplace_back(v(place));
  const std::vector<DoubleDouble> summed = products_from(summed_)(weights);
  DoubleDouble summed_length;
  for (std::size_t slot = 0; slot < summed.size(); ++slot) {
    (slot == Design::ones ? sum : out(places_of_slots_[slot - 1])) += summed[slot].value();
    summed_length += weights[slot] * summed[slot];
  }
  return length + summed_length.value();
}

// Σ w (x - μ)² is summed over the entries, and the rows that lack the column add μ² each.
void WideDesign::measure_columns(bool centre) {
  const auto size = std::ssize(columns_);
  squares = means = Vector::Zero(size);
  products(squares, 1, means, weight_);
  means *= centre ? 1 / weight_ : 0;
  Vector listed_weights = Vector::Zero(size);
  RowList list;
  Buffer<double> buffer;
  arranged_.store->each_block([&](const Block& block, std::uint64_t /*first_entry*/) {
    if (block.has_names()) return;
    RowBlock{block}.decode(block.weight(), list);
    const std::uint64_t lowest = list.ids.front();
    const std::span weights =
        weights_.size() == 0
            ? std::span<double>{}
            : weights_.view(lowest - arranged_.rows.first, list.ids.back() - lowest + 1, buffer);
    for (std::size_t row = 0; row < list.rows(); ++row) {
      const double weight = weights.empty() ? 1 : weights[list.ids[row] - lowest];
      for (std::size_t at = list.begin_of(row); at < list.ends[row]; ++at) {
        const Index place = to_index(list.columns[at] - arranged_.columns.first);
        squares(place) += weight * square(list.values[at] - means(place));
        listed_weights(place) += weight;
      }
    }
  });
  for (std::size_t slot = Design::target; slot < summed_.size(); ++slot) {
    const Index place = places_of_slots_[slot - 1];
    squares(place) += summed_.offset_at(slot, slot, -means(place), -means(place)).value();
    listed_weights(place) += summed_.at(Design::ones, Design::ones).value();
  }
  squares.array() += (weight_ - listed_weights.array()).max(0) * means.array().square();
  if (!squares.allFinite()) throw InputError{"the squares of a column overflow; rescale it"};
  const Index target = place_of(state_.wide.value().columns.target);
  for (Index place = 0; place < size; ++place) {
    is_listed.push_back(listed_weights(place) > 0);
    const double mean_squares = weight_ * square(means(place));
    // What is left of a constant column is rounding.
    if (squares(place) <= square(8 * std::numeric_limits<double>::epsilon()) * mean_squares) {
      squares(place) = 0;
    } else if (place != target && mean_squares > most_mean_squares * squares(place)) {
      means_are_small_ = false;
    }
  }
}

double WideDesign::multiply_carefully(Vector& v, Vector& out) const {
  double sum = 0;
  const double length = products(v, -means.dot(v), out, sum);
  out -= sum * means;
  return length;
}

void WideDesign::multiply(Vector& v, Vector& out) const {
  if (!means_are_small_ || weights_.size() > 0 || summed_.size() > 0) {
    multiply_carefully(v, out);
    return;
  }
  matrix_.value().gram_times(stored_part(v), stored_part(out));
  out -= weight_ * means.dot(v) * means;
}

}  // namespace weir
