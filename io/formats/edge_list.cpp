#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/io/vertex_names.hpp>

namespace weir {
namespace {

using Fields = std::vector<std::string_view>;

constexpr std::size_t most_sample_lines = 2000;
constexpr std::size_t most_title_lines = 8;

/// Which fields of a line hold the edge.
struct Roles {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
};

bool numeric_vertex(std::string_view field) {
  // Leading zeros, as in postal codes, have to come back in the answer.
  return parse_id(field) && !(field.size() > 1 && field[0] == '0' && is_digit(field[1]));
}

std::optional<std::size_t> find_role(const Fields& header,
                                     std::initializer_list<std::string_view> words) {
  for (std::size_t at = 0; at < header.size(); ++at) {
    std::string name = lowercase(header[at]);
    std::erase_if(name,
                  [](char letter) { return letter == '_' || letter == ' ' || letter == '-'; });
    for (const std::string_view suffix : {"id", "name", "node", "vertex"}) {
      if (name.size() > suffix.size() && name.ends_with(suffix))
        name.resize(name.size() - suffix.size());
    }
    if (std::ranges::find(words, name) != words.end()) return at;
  }
  return std::nullopt;
}

std::optional<Roles> roles_by_name(const Fields& header) {
  const auto source = find_role(header, {"source", "src", "from", "node1", "id1", "row", "user1",
                                         "vertex1", "protein1", "gene1"});
  const auto target =
      find_role(header, {"target", "dst", "dest", "destination", "to", "node2", "id2", "col",
                         "column", "user2", "vertex2", "protein2", "gene2"});
  if (!source || !target) return std::nullopt;
  return Roles{*source, *target, find_role(header, {"weight", "weights", "value", "w"})};
}

/// The separator that splits most sample lines into two fields or more; blanks come last.
char detect_edge_separator(const std::vector<std::string_view>& lines) {
  char best = ' ';
  std::size_t best_count = 0;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    Fields fields;
    const auto count =
        static_cast<std::size_t>(std::ranges::count_if(lines, [&](std::string_view line) {
          split_fields(line, separator, fields);
          return fields.size() >= 2;
        }));
    // A title has blanks in it too, so they must win by more than a few lines.
    const std::size_t margin = separator == ' ' && best_count > 0 ? best_count : 0;
    if (count > best_count + margin) {
      best = separator;
      best_count = count;
    }
  }
  // "1 2 0,5" has a decimal comma, and "1 2\t3" mixes its blanks.
  Fields words;
  split_fields(lines.back(), ' ', words);
  const bool numbers = words.size() >= 2 && parse_id(words[0]) && parse_id(words[1]);
  return numbers && (best != '\t' || !lines.back().starts_with('\t')) ? ' ' : best;
}

class EdgeList final : public EntryLines {
 public:
  explicit EdgeList(Opening& opening) : options_{opening.options} {
    schema->symmetry = Symmetry::edge_list;
    Window& window = opening.window;
    std::vector<std::string_view> lines = content_lines(window);
    field_separator_ = options_.separator.value_or(detect_edge_separator(lines));
    syntax_.separator = field_separator_;
    if (field_separator_ == ' ' && lines.back().find('\t') != std::string_view::npos)
      syntax_.separator = '\t';

    std::vector<Fields> rows;
    for (const std::string_view line : lines)
      split_fields(line, field_separator_, rows.emplace_back());
    const std::size_t first = first_edge(rows);
    if (first > 0) {
      const std::string_view header = lines[first - 1];
      repeated_header_ = trim(header);
      if (const auto named = roles_by_name(rows[first - 1])) roles_ = *named;
      if (rows[first - 1].front().empty() && roles_.source == 0) roles_ = {1, 2, std::nullopt};
    }
    learn(std::span{rows}.subspan(first), first > 0 ? rows[first - 1].size() : 0);
    if (first > 0) {
      const std::string_view header = lines[first - 1];
      window.skip(static_cast<std::size_t>(header.data() + header.size() - window.text().data()));
    }
  }

  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override {
    return schema->named ? chunk / 2 : chunk;
  }

 private:
  static std::vector<std::string_view> content_lines(Window& window) {
    auto line = window.peek_line();
    for (; line && (trim(*line).empty() || is_comment(trim(*line))); line = window.peek_line()) {
      window.skip(line->size());
    }
    if (!line) throw InputError{"it has no edges"};
    const bool settled = is_digit(trim(*line).front());
    std::vector<std::string_view> lines;
    for (std::string_view rest = window.sample(settled ? 1 : 2);
         !rest.empty() && lines.size() < most_sample_lines;) {
      const std::string_view whole = take_line(rest);
      const std::string_view text = trim(whole);
      if (text.find_first_not_of(",;|\" \t") != std::string_view::npos && !is_comment(text)) {
        lines.push_back(whole.substr(0, whole.find('\n')));
      }
    }
    if (lines.empty()) throw InputError{"it has no edges"};
    return lines;
  }

  /// How many rows are a title or a header.
  [[nodiscard]] std::size_t first_edge(const std::vector<Fields>& rows) const {
    if (options_.header) return *options_.header ? 1 : 0;
    const std::size_t top = std::min(rows.size(), most_title_lines);
    for (std::size_t at = 0; at < top; ++at) {
      if (roles_by_name(rows[at])) return at + 1;
    }
    const auto numeric = [](const Fields& row) {
      return row.size() >= 2 && parse_id(row[0]) && parse_id(row[1]);
    };
    const auto wordy = [](const Fields& row) { return row.empty() || !parse_number(row[0]); };
    std::size_t first = 0;
    while (first < top && wordy(rows[first]) &&
           (rows[first].size() != 2 || !parse_id(rows[first][1]) || rows.back().size() != 2))
      ++first;
    const auto rest = static_cast<std::ptrdiff_t>(rows.size() - first);
    if (options_.named_vertices != true && rest > 0 &&
        10 * std::count_if(rows.end() - rest, rows.end(), numeric) >= 9 * rest) {
      return first;
    }
    // Among names, only a word above a column of weights gives a header away.
    const auto weighted = [](const Fields& row) { return row.size() > 2 && parse_number(row[2]); };
    return rows.size() > 1 && rows[0].size() > 2 && !weighted(rows[0]) && weighted(rows[1]) ? 1 : 0;
  }

  void learn(std::span<const Fields> rows, std::size_t header_width) {
    width_ = rows.empty() ? header_width : rows.front().size();
    if (header_width == 0 && width_ > 4 && !options_.unweighted) {
      throw InputError{fmt::format(
          "{} fields are too many for an edge; a dense matrix belongs in a .mtx or .npy file",
          width_)};
    }
    const std::size_t after = std::max(roles_.source, roles_.target) + 1;
    if (!roles_.weight && width_ > after) roles_.weight = after;
    if (options_.unweighted) roles_.weight.reset();

    std::size_t names = 0;
    bool commas = false;
    for (const Fields& row : rows) {
      if (row.size() < after) continue;
      names += static_cast<std::size_t>(!numeric_vertex(row[roles_.source])) +
               static_cast<std::size_t>(!numeric_vertex(row[roles_.target]));
      if (roles_.weight && *roles_.weight < row.size()) {
        const std::string_view weight = row[*roles_.weight];
        commas |= weight.find(',') != std::string_view::npos && !parse_number(weight, '.');
      }
    }
    // A stray word among numbers is a fault, not a sign of names.
    schema->named =
        options_.named_vertices.value_or(rows.empty() || (names > 1 && 4 * names >= rows.size()));
    syntax_.point = options_.decimal_point.value_or(commas ? ',' : '.');
    if (!schema->named && roles_.source == 0 && roles_.target == 1) {
      if (width_ == 2) scanned_values_ = 0;
      if (width_ == 3 && roles_.weight) scanned_values_ = 1;
    }
  }

  std::uint64_t vertex(std::string_view field, std::string_view& name) const {
    if (!schema->named) {
      if (const auto id = parse_id(field)) return *id;
      throw InputError{
          quote(field) +
          " is not an id from 0 to 2^64 - 1; if vertices are names, use --vertices names"};
    }
    return vertex_id(name = field);
  }

  double edge_weight(std::string_view field) const {
    // "1,234" could be either convention, unless the file has shown which.
    if (syntax_.point == '.' && !options_.decimal_point &&
        field.find(',') != std::string_view::npos && field.find('.') == std::string_view::npos) {
      throw InputError{"the comma in " + quote(field) + " is ambiguous; use --decimal"};
    }
    if (!parse_number(field, syntax_.point)) {
      throw InputError{"the weight " + quote(field) +
                       " is not a number; --unweighted ignores weights"};
    }
    return require_number(field, syntax_.point);
  }

  void parse_line(std::span<const std::string_view> fields, Batch& batch) const override {
    const std::size_t needed =
        std::max({roles_.source, roles_.target, roles_.weight.value_or(0)}) + 1;
    if (fields.size() < needed || (fields.size() > width_ && !options_.unweighted)) {
      throw InputError{fmt::format("{} field{} where {} belong{}", fields.size(),
                                   fields.size() == 1 ? "" : "s", std::max(width_, needed),
                                   fields.size() >= 2 ? "; --unweighted ignores weights" : "")};
    }
    std::array<std::string_view, 2> names;
    batch.entries.push_back({vertex(fields[roles_.source], names[0]),
                             vertex(fields[roles_.target], names[1]),
                             roles_.weight ? edge_weight(fields[*roles_.weight]) : 1});
    if (schema->named) batch.names.insert(batch.names.end(), names.begin(), names.end());
  }

  ReadOptions options_;
  Roles roles_;
  std::size_t width_ = 0;
};

}  // namespace

std::unique_ptr<Format> open_edge_list(Opening& opening) {
  return std::make_unique<EdgeList>(opening);
}

}  // namespace weir
