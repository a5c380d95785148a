#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/operators/rows/linear_scores.hpp>
#include <weir/operators/rows/row_binding.hpp>
#include <weir/operators/rows/sample_numbers.hpp>

namespace weir {
namespace {

using Term = LinearScores::Term;

constexpr double no_score = std::numeric_limits<double>::quiet_NaN();

class Scorer {
 public:
  explicit Scorer(LinearScores scores) : scores_{std::move(scores)}, table_{scores_.names} {
    std::vector<double> limits{std::numeric_limits<double>::infinity()};
    std::vector<double> weights = scores_.constants;
    for (Term& term : scores_.terms) {
      if (term.levels.empty()) {
        numbers_.push_back({term.column, term.centre});
        limits.push_back(term.limit);
        weights.insert(weights.end(), term.weights.begin(), term.weights.end());
      } else {
        texts_.push_back(std::move(term));
      }
    }
    scores_.terms = std::vector<Term>{};
    limits_ = as_vector(std::span{limits});
    clips_ = limits_.array().isFinite().any();
    weights_ =
        Eigen::Map<Matrix>{weights.data(), std::ssize(scores_.constants), std::ssize(numbers_) + 1};
  }

  /// After a fault, the batch has the scores of the rows before it.
  void apply(Batch& batch) {
    if (batch.schema->layout == Layout::entries) throw InputError{"scores need whole rows"};
    batch.empty_rows = 0;
    const std::shared_ptr<const RowBinding> binding = bind(batch.schema);
    std::exception_ptr fault;
    const auto attempt = [&](const auto& step) {
      try {
        step();
        return true;
      } catch (const RecordError& error) {
        batch.truncate(error.record());
        fault = std::current_exception();
        return false;
      }
    };
    Screening screening;
    Matrix sums;
    const auto is_used = [&](std::uint64_t at) { return binding->uses(at); };
    attempt([&] {
      Preprocessing normalizing = scores_.preprocessing;
      normalizing.log1p = false;
      normalizing.apply(batch, is_used);
    });
    attempt([&] { Preprocessing{.log1p = scores_.preprocessing.log1p}.apply(batch, is_used); });
    while (!attempt([&] {
      binding->screen(batch, screening);
      sums = sums_of(*binding, batch, screening);
    })) {
    }
    const auto count = std::ssize(scores_.names);
    table_.replace_rows(batch, [&](std::size_t record) {
      auto own = sums.col(to_index(record));
      if (own.size() > count && std::abs(own(count)) > 1) leave_undefined(own);
      return own.data();
    });
    if (fault) std::rethrow_exception(fault);
  }

 private:
  std::shared_ptr<const RowBinding> bind(const std::shared_ptr<const Schema>& schema) {
    if (auto known = binding_.for_rows(*schema)) return known;
    const std::size_t most = scores_.most_unnamed_columns;
    const std::size_t width = Numbering::of(*schema).width;
    if (most > 0 && width > most &&
        (schema->columns.empty() || schema->columns[most].name == numbered_column(most)))
      throw InputError{fmt::format("it has {} columns where the fit had {}", width, most)};
    RowSelection selection{.numbers = numbers_, .numbering = scores_.numbering};
    for (const Term& term : texts_) {
      selection.texts.push_back(term.column);
      selection.multipliers.push_back(term.times);
    }
    const auto binding = std::make_shared<const RowBinding>(schema, selection);
    binding_.set(binding);
    return binding;
  }

  /// One column for each record, with NaN for one that lacks a value.
  [[nodiscard]] Matrix sums_of(const RowBinding& binding, const Batch& batch,
                               const Screening& screening) const {
    Matrix sums = Matrix::Constant(weights_.rows(), to_index(batch.records()), no_score);
    if (batch.schema->layout == Layout::sparse_rows) {
      const Vector of_zeros =
          weights_.col(0) + weights_ * binding.offsets().cwiseMin(limits_).cwiseMax(-limits_);
      for (std::size_t record = 0; record < batch.records(); ++record) {
        if (screening.is_usable(record))
          add_sparse(binding, batch.sparse_row(record), sums.col(to_index(record)) = of_zeros);
      }
      return sums;
    }
    std::size_t record = 0;
    each_panel(binding, batch, screening, [&](const MatrixIn& rows) {
      const auto limits = limits_.replicate(1, rows.cols());
      const Matrix products = clips_ ? Matrix{weights_ * rows.cwiseMin(limits).cwiseMax(-limits)}
                                     : Matrix{weights_.lazyProduct(rows)};
      for (const auto& column : products.colwise()) {
        while (!screening.is_usable(record)) ++record;
        add_levels(binding, batch, record, sums.col(to_index(record)) = column);
        ++record;
      }
    });
    return sums;
  }

  void add_sparse(const RowBinding& binding, std::span<const Entry> row, VectorOut sums) const {
    for (const Entry& entry : row) {
      const std::uint32_t slot = binding.slot_of_id(entry.column);
      if (slot != KeyIndex::absent) {
        const auto clipped = [&](double value) {
          return std::clamp(value + binding.offsets()(slot), -limits_(slot), limits_(slot));
        };
        sums += (clips_ ? clipped(entry.value) - clipped(0) : entry.value) * weights_.col(slot);
      } else if (scores_.needs_known_features && entry.value != 0) {
        leave_undefined(sums);
        return;
      }
    }
  }

  void add_levels(const RowBinding& binding, const Batch& batch, std::size_t record,
                  VectorOut sums) const {
    for (std::size_t at = 0; at < texts_.size(); ++at) {
      const std::size_t column = binding.text_columns()[at];
      const double code = batch.table()[record * batch.schema->columns.size() + column];
      const std::string& level = batch.levels[column][static_cast<std::size_t>(code)];
      const auto known = find_level(texts_[at].levels, level);
      if (known == texts_[at].levels.end()) {
        throw RecordError{record,
                          fmt::format("column {} has the level {}, which the fit has not seen",
                                      quote(texts_[at].column), quote(level))};
      }
      sums += binding.multiplier(batch, record, at) * as_vector(std::span{known->second});
    }
  }

  void leave_undefined(VectorOut sums) const {
    sums.setConstant(no_score);
    if (scores_.on_undefined) scores_.on_undefined();
  }

  LinearScores scores_;
  ScoreTable table_;
  std::vector<Variable> numbers_;
  std::vector<Term> texts_;
  Matrix weights_;  // A column for each slot.
  Vector limits_;
  bool clips_;
  Published<RowBinding> binding_;
};

}  // namespace

ScoreTable::ScoreTable(const std::vector<std::string>& names) {
  Schema schema{.layout = Layout::table};
  for (const std::string& name : names) schema.columns.push_back({name});
  plain_ = std::make_shared<const Schema>(schema);
  schema.columns.insert(schema.columns.begin(), {"row"});
  numbered_ = std::make_shared<const Schema>(std::move(schema));
}

void ScoreTable::replace_rows(Batch& batch,
                              const std::function<const double*(std::size_t)>& scores) const {
  const bool numbered = has_row_ids(*batch.schema);
  Buffer<double> out;
  for (std::size_t record = 0; record < batch.records(); ++record) {
    if (numbered) out.push_back(static_cast<double>(batch.sparse_row(record).front().row));
    const double* const own = scores(record);
    out.insert(out.end(), own, own + plain_->columns.size());
  }
  batch.clear();
  batch.schema = numbered ? numbered_ : plain_;
  batch.values.assign(out.begin(), out.end());
}

Operator score_rows(LinearScores scores) {
  return [scorer = std::make_shared<Scorer>(std::move(scores))](Batch& batch) {
    scorer->apply(batch);
  };
}

}  // namespace weir
