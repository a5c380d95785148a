#include <algorithm>
#include <cmath>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

class Libsvm final : public Format {
 public:
  explicit Libsvm(Opening& opening) : needs_labels_{opening.demand.labels} {
    schema->layout = Layout::sparse_rows;
    schema->labelled = true;
    Batch first_rows;
    try {
      Extent done;
      parse(opening.window.sample(1), no_limit, first_rows, done);
    } catch (const RecordError&) {  // It is reported in its turn.
    }
    bool from_zero = false;
    for (const Entry& entry : first_rows.entries) {
      from_zero |= entry.column == 0;
      schema->largest_sampled_id = std::max(schema->largest_sampled_id, entry.column);
    }
    schema->first_id = opening.options.first_index.value_or(from_zero ? 0 : 1);
    schema->first_id_known = opening.options.first_index || from_zero;
    if (schema->first_id_known) least_id_ = schema->first_id;
  }

  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override {
    batch.entries.reserve(text.size() / 4);
    done = {};
    for (std::string_view rest = text; !rest.empty(); ++done.lines) {
      const std::string_view whole = take_line(rest);
      const std::string_view line = trim(whole.substr(0, whole.find('#')));
      if (!line.empty()) {
        if (batch.row_ends.size() == limit) return;
        try {
          parse_row(line, batch);
        } catch (const InputError& error) {
          throw RecordError{batch.row_ends.size(), error.what()};
        }
      } else {
        ++done.skipped_lines;
      }
      done.bytes += whole.size();
    }
  }

  void settle(Batch& batch, const Tally& before) override {
    for (Entry& entry : batch.entries) entry.row += before.records;
  }

 private:
  static double value(std::string_view text) {
    const auto number = parse_number(text);
    // NaN marks a missing value; anything else that is not finite gets its message.
    return number && !std::isinf(*number) && std::ranges::count(text, ',') == 0
               ? *number
               : require_point_number(text);
  }

  /// A row of a file with several labels has "1,4" there, or none.
  [[nodiscard]] double take_label(std::string_view& line) const {
    std::string_view rest = line;
    const std::string_view word = take_word(rest);
    const bool none = word.find(':') != npos;
    const bool several = word.find(',') != npos && word.find_first_not_of("0123456789,") == npos;
    if (!none) line = rest;
    if (!none && !several) return value(word);
    if (!needs_labels_) return 0;
    throw InputError{none ? "the row has no label"
                          : quote(word) +
                                " has a comma: a target is one number, with a decimal point"};
  }

  void parse_row(std::string_view line, Batch& batch) const {
    const double label = take_label(line);
    for (auto pair = take_word(line); !pair.empty(); pair = take_word(line)) {
      if (pair.starts_with("qid:")) continue;
      const std::size_t colon = pair.find(':');
      const auto feature = parse_id(pair.substr(0, colon));
      if (!feature || colon == std::string_view::npos)
        throw InputError{quote(pair) + " is not index:value"};
      if (*feature < least_id_) throw InputError{"there is a feature 0, against `first_index=1`"};
      batch.entries.push_back({batch.row_ends.size(), *feature, value(pair.substr(colon + 1))});
    }
    batch.values.push_back(label);
    batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
  }

  bool needs_labels_;
  std::uint64_t least_id_ = 0;
};

}  // namespace

std::unique_ptr<Format> open_libsvm(Opening& opening) { return std::make_unique<Libsvm>(opening); }

}  // namespace weir
