#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/operators/linear_scores.hpp>

namespace weir {
namespace {

using Term = LinearScores::Term;

class Scorer {
 public:
  explicit Scorer(LinearScores scores) : scores_{std::move(scores)} {
    for (const std::string& name : scores_.names) plain_->columns.push_back({name});
    *numbered_ = *plain_;
    numbered_->columns.insert(numbered_->columns.begin(), {"row"});
  }

  void apply(Batch& batch) {
    const Schema& schema = *batch.schema;
    if (schema.layout == Layout::entries) throw InputError{"scores need whole rows"};
    const bool numbered = schema.layout == Layout::sparse_rows && !schema.labelled;
    const std::shared_ptr<const Binding> binding = bind(batch.schema);
    Buffer<double> out;
    std::exception_ptr fault;
    try {
      for (std::size_t row = 0; row < batch.records(); ++row) {
        if (numbered) out.push_back(static_cast<double>(batch.sparse_row(row).front().row));
        out.insert(out.end(), binding->constants.begin(), binding->constants.end());
        const std::span sums = std::span{out}.last(scores_.constants.size());
        schema.layout == Layout::table ? add_dense(batch, row, *binding, sums)
                                       : add_sparse(batch, row, *binding, sums);
        if (sums.size() > scores_.names.size()) {
          apply_condition(sums);
          out.resize(out.size() - 1);
        }
      }
    } catch (const RecordError&) {
      fault = std::current_exception();
    }
    batch.clear();
    batch.schema = numbered ? numbered_ : plain_;
    batch.values.assign(out.begin(), out.end());
    if (fault) std::rethrow_exception(fault);
  }

 private:
  struct Binding {
    std::shared_ptr<const Schema> schema;
    std::vector<double> constants;
    std::vector<std::size_t> columns{};
    std::unordered_map<std::uint64_t, const Term*> by_id{};
  };

  static void add(std::span<double> sums, double value, const std::vector<double>& weights) {
    for (std::size_t at = 0; at < sums.size(); ++at) sums[at] += value * weights[at];
  }

  void apply_condition(std::span<double> sums) const {
    const bool missing = std::isnan(sums.front());
    if (missing || std::abs(sums.back()) <= 1) return;
    std::ranges::fill(sums, std::numeric_limits<double>::quiet_NaN());
    if (scores_.on_undefined) scores_.on_undefined();
  }

  static std::uint64_t id_of(const Term& term, const Schema& schema) {
    if (term.id) return *term.id;
    if (!term.levels.empty()) throw InputError{"there is no text column " + quote(term.column)};
    const bool numbered =
        term.column.starts_with('x') && term.column.find_first_of("0123456789") == 1;
    const std::uint64_t id = feature_id(std::string_view{term.column}.substr(numbered ? 1 : 0));
    return numbered && !schema.labelled ? id - 1 + schema.first_id : id;
  }

  std::shared_ptr<const Binding> bind(const std::shared_ptr<const Schema>& schema) {
    const std::lock_guard lock{mutex_};
    if (last_ && last_->schema == schema) return last_;
    Binding binding{schema, scores_.constants};
    const ColumnFinder finder{schema->columns};
    for (const Term& term : scores_.terms) {
      if (schema->layout == Layout::sparse_rows) {
        binding.by_id[id_of(term, *schema)] = &term;
        add(binding.constants, -term.centre, term.weights);
        continue;
      }
      binding.columns.push_back(finder.find(term.column, !term.levels.empty()));
    }
    return last_ = std::make_shared<const Binding>(std::move(binding));
  }

  void add_dense(const Batch& batch, std::size_t row, const Binding& binding,
                 std::span<double> sums) const {
    const std::vector<Column>& columns = batch.schema->columns;
    const double* const values = batch.table().data() + row * columns.size();
    for (std::size_t at = 0; at < scores_.terms.size(); ++at) {
      const Term& term = scores_.terms[at];
      const std::size_t column = binding.columns[at];
      const double value = values[column];
      if (std::isinf(value))
        throw RecordError{row, fmt::format("column {} is infinite", quote(term.column))};
      if (std::isnan(value)) {
        std::ranges::fill(sums, value);
      } else if (term.levels.empty()) {
        add(sums, value + (columns[column].origin - term.centre), term.weights);
      } else {
        const std::string& level = batch.levels[column][static_cast<std::size_t>(value)];
        const auto known = term.levels.find(level);
        if (known == term.levels.end()) {
          throw RecordError{row,
                            fmt::format("column {} has the level {}, which the fit has not seen",
                                        quote(term.column), quote(level))};
        }
        add(sums, 1, known->second);
      }
    }
  }

  static void add_sparse(const Batch& batch, std::size_t row, const Binding& binding,
                         std::span<double> sums) {
    for (const Entry& entry : batch.sparse_row(row)) {
      const auto term = binding.by_id.find(entry.column);
      if (term != binding.by_id.end()) add(sums, entry.value, term->second->weights);
    }
  }

  LinearScores scores_;
  std::shared_ptr<Schema> plain_ = std::make_shared<Schema>(Schema{.layout = Layout::table});
  std::shared_ptr<Schema> numbered_ = std::make_shared<Schema>();
  std::mutex mutex_;
  std::shared_ptr<const Binding> last_;
};

}  // namespace

Operator score_rows(LinearScores scores) {
  return [scorer = std::make_shared<Scorer>(std::move(scores))](Batch& batch) {
    scorer->apply(batch);
  };
}

}  // namespace weir
