#include <algorithm>

#include <fmt/format.h>

#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::uint64_t most_marked_rows = std::uint64_t{1} << 26U;

/// Tells whether a row id comes for the second time, in memory that does not grow with a sorted
/// input: one bit for each small id, and only the range of the large ones.
class SeenRows {
 public:
  bool first_time(std::uint64_t id) {
    if (id >= most_marked_rows) {
      const bool outside = id < lowest_ || id > highest_;
      lowest_ = std::min(lowest_, id);
      highest_ = std::max(highest_, id);
      return outside;
    }
    if (id >= marks_.size()) marks_.resize(id + 1);
    const bool seen = marks_[id];
    marks_[id] = true;
    return !seen;
  }

 private:
  std::vector<bool> marks_;
  std::uint64_t lowest_ = no_limit;
  std::uint64_t highest_ = 0;
};

/// Batches end between rows, so no part of a row is ever held back from a checkpoint.
class GroupedRows final : public Format {
 public:
  GroupedRows(std::unique_ptr<Format> entries, bool transpose, bool may_split)
      : entries_{std::move(entries)}, transpose_{transpose}, may_split_{may_split} {
    *schema = *entries_->schema;
    schema->layout = Layout::sparse_rows;
    if (transpose) std::swap(schema->rows, schema->width);
    divisible = false;
    header_lines = entries_->header_lines;
  }

  [[nodiscard]] std::size_t cut(std::string_view text) const override {
    std::optional<std::uint64_t> last_row;
    for (std::size_t end = Format::cut(text); end > 0;) {
      const std::size_t begin = Format::cut(text.substr(0, end - 1));
      const std::string_view line = trim(text.substr(begin, end - begin));
      if (!line.empty() && !is_comment(line)) {
        const auto row = row_of(line);
        if (!row || (last_row && row != last_row)) return end;
        last_row = row;
      }
      end = begin;
    }
    return last_row ? 0 : Format::cut(text);
  }

  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override {
    std::optional<LineError> fault;
    try {
      entries_->parse(text, no_limit, batch, done);
    } catch (const RecordError& error) {
      fault.emplace(0, done.lines, error.what());
    }
    Buffer<Entry>& entries = batch.entries;
    for (std::size_t at = 0; at < entries.size(); ++at) {
      if (transpose_) std::swap(entries[at].row, entries[at].column);
      if (at > 0 && entries[at].row != entries[at - 1].row)
        batch.row_ends.push_back(static_cast<std::uint32_t>(at));
    }
    // The row that a fault interrupts is not whole.
    if (!fault && !entries.empty())
      batch.row_ends.push_back(static_cast<std::uint32_t>(entries.size()));
    if (limit <= batch.row_ends.size()) {
      batch.truncate(limit);
      Batch again;
      entries_->parse(text, entries.size(), again, done);
    } else if (fault) {
      throw LineError{batch.row_ends.size(), fault->lines_before(), fault->what()};
    }
  }

  void recall(std::string_view text) override {
    while (!text.empty()) {
      const auto row = row_of(trim(take_line(text)));
      if (row && row != std::exchange(last_recalled_, row) && !seen_.first_time(*row))
        split_ = true;
    }
  }

  void settle(Batch& batch, const Tally& before) override {
    const std::uint64_t declared = entries_->declared_entries.value_or(no_limit);
    for (std::size_t at = 0; at < batch.row_ends.size(); ++at) {
      if (batch.row_ends[at] > declared - before.entries) {
        throw RecordError{at, fmt::format("there are more than the {} entries declared", declared)};
      }
      const std::uint64_t row = batch.sparse_row(at).front().row;
      if (!split_ && seen_.first_time(row)) continue;
      if (!may_split_) {
        throw RecordError{at, fmt::format("{0} {1} comes back, so the entries are not grouped by "
                                          "{0}; sort them by {0}",
                                          transpose_ ? "column" : "row", row)};
      }
      split_ = true;
      if (!batch.first_split_row) batch.first_split_row = at;
    }
  }

  void finish(Batch& batch, const Tally& total) override {
    entries_->finish(batch, total);
    if (!split_) batch.empty_rows = schema->rows - std::min(total.records, schema->rows);
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> row_of(std::string_view line) const {
    if (transpose_) take_word(line);
    return parse_id(take_word(line));
  }

  std::unique_ptr<Format> entries_;
  bool transpose_;
  bool may_split_;
  SeenRows seen_;
  bool split_ = false;  // Some row has come back.
  std::optional<std::uint64_t> last_recalled_;
};

}  // namespace

std::unique_ptr<Format> group_rows(std::unique_ptr<Format> entries, bool transpose,
                                   const Demand& demand) {
  const bool may_split = demand.split_rows || demand.records != Records::rows;
  return std::make_unique<GroupedRows>(std::move(entries), transpose, may_split);
}

}  // namespace weir
