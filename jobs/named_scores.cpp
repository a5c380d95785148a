#include <weir/jobs/named_scores.hpp>
#include <weir/operators/rows/sample_numbers.hpp>

namespace weir {
namespace {

constexpr std::size_t names_in_window = 1U << 16U;
constexpr std::size_t values_in_batch = 1U << 16U;

}  // namespace

Operator NamedScores::step() {
  return [this](Batch& batch) {
    const Schema& schema = *batch.schema;
    if (has_row_ids(schema) && schema.labels && schema.labels->each_row) {
      const std::scoped_lock lock{mutex_};
      inputs_.try_emplace(batch.input, Input{batch.schema});
    }
    const bool last = batch.last;
    scoring_(batch);
    batch.last = last;
  };
}

NamedScores::Input* NamedScores::find(std::uint32_t input) {
  const std::scoped_lock lock{mutex_};
  const auto found = inputs_.find(input);
  return found == inputs_.end() ? nullptr : &found->second;
}

void NamedScores::update(const Batch& batch) {
  Input* const input = find(batch.input);
  if (input == nullptr) {
    into_.update(batch);
    return;
  }
  if (!schema_) {
    Schema named = *batch.schema;
    named.columns.front().categorical = true;
    schema_ = std::make_shared<const Schema>(std::move(named));
  }
  const std::size_t width = schema_->columns.size();
  for (std::size_t record = 0; record < batch.records(); ++record) {
    const std::span row = batch.table().subspan(record * width, width);
    const std::uint64_t place = static_cast<std::uint64_t>(row.front()) - input->source->first_id;
    if (place < input->rows) throw InputError{"its cells are not listed in their order"};
    add_empty_rows(*input, place);
    add_row(*input, row.subspan(1));
  }
  if (batch.last) {
    add_empty_rows(*input, input->source->rows);
    input->names = {};
  }
  flush();
}

std::string NamedScores::next_name(Input& input) {
  if (input.rows - input.first_named >= input.names.size()) {
    input.first_named = input.rows;
    input.names.assign(std::min<std::uint64_t>(names_in_window, input.source->rows - input.rows),
                       {});
    input.source->labels->each_row([&](std::uint64_t id, std::string_view name) {
      const std::uint64_t place = id - input.source->first_id - input.first_named;
      if (place < input.names.size()) input.names[place] = name;
    });
  }
  return std::move(input.names.at(input.rows++ - input.first_named));
}

void NamedScores::add_row(Input& input, std::span<const double> scores) {
  out_.levels.resize(schema_->columns.size());
  out_.values.push_back(static_cast<double>(out_.levels.front().size()));
  out_.levels.front().push_back(next_name(input));
  out_.values.insert(out_.values.end(), scores.begin(), scores.end());
  if (out_.values.size() >= values_in_batch) flush();
}

void NamedScores::add_empty_rows(Input& input, std::uint64_t end) {
  if (input.rows < end && input.empty_row.empty()) {
    Batch zeros{.schema = input.source};
    zeros.entries.push_back({input.source->first_id, input.source->first_id, 0});
    zeros.row_ends.push_back(1);
    scoring_(zeros);
    input.empty_row.assign(zeros.table().begin() + 1, zeros.table().end());
  }
  while (input.rows < end) add_row(input, input.empty_row);
}

void NamedScores::flush() {
  out_.schema = schema_;
  into_.update(out_);
  out_.clear();
}

}  // namespace weir
