#include <algorithm>
#include <cmath>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

class Libsvm final : public Format {
 public:
  Libsvm() {
    schema->layout = Layout::sparse_rows;
    schema->labelled = true;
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

  static void parse_row(std::string_view line, Batch& batch) {
    const double label = value(take_word(line));
    for (auto pair = take_word(line); !pair.empty(); pair = take_word(line)) {
      if (pair.starts_with("qid:")) continue;
      const std::size_t colon = pair.find(':');
      const auto feature = parse_id(pair.substr(0, colon));
      if (!feature || colon == std::string_view::npos)
        throw InputError{quote(pair) + " is not index:value"};
      batch.entries.push_back({batch.row_ends.size(), *feature, value(pair.substr(colon + 1))});
    }
    batch.values.push_back(label);
    batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
  }
};

}  // namespace

std::unique_ptr<Format> open_libsvm(Opening& /*opening*/) { return std::make_unique<Libsvm>(); }

}  // namespace weir
