#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/edge_sniff.hpp>
#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using Fields = std::vector<std::string_view>;

constexpr std::size_t most_sample_lines = 2000;
constexpr std::size_t most_title_lines = 8;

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

std::optional<std::pair<std::size_t, std::size_t>> ends_by_name(const Fields& header) {
  const auto source = find_role(header, {"source", "src", "from", "node1", "id1", "row", "user1",
                                         "vertex1", "protein1", "gene1"});
  const auto target =
      find_role(header, {"target", "dst", "dest", "destination", "to", "node2", "id2", "col",
                         "column", "user2", "vertex2", "protein2", "gene2"});
  return source && target ? std::optional{std::pair{*source, *target}} : std::nullopt;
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

/// "#cats #dogs" may be an edge between two hashtags.
bool joins_hashtags(std::string_view line) {
  const auto is_tag = [](std::string_view word) {
    return word.size() > 1 && word[0] == '#' && word[1] != '#';
  };
  Fields fields;
  for (const char separator : {'\t', ',', ';', ' '}) {
    split_fields(line, separator, fields);
    if (fields.size() >= 2 && is_tag(fields[0]) && is_tag(fields[1])) return true;
  }
  return false;
}

/// Returns whether it has stopped at a line of hashtags.
bool skip_leading_comments(Window& window, const ReadOptions& options) {
  for (auto line = window.peek_line(); line; line = window.peek_line()) {
    const std::string_view text = trim(*line);
    if (!text.empty() && !is_comment(text)) break;
    if (joins_hashtags(text)) {
      if (options.header) return true;
      throw InputError{
          "this line could be a header or an edge between hashtags; use --header or --no-header"};
    }
    if (text.starts_with("% bip ")) {
      throw InputError{
          "it is bipartite, and both sides count from 1; give the two sides different ids, and "
          "remove this line"};
    }
    window.skip(line->size());
  }
  return false;
}

std::vector<std::string_view> content_lines(Window& window, const ReadOptions& options) {
  const bool hashtags = skip_leading_comments(window, options);
  const auto line = window.peek_line();
  if (!line) throw InputError{"it has no edges"};
  const bool settled = is_digit(trim(*line).front());
  std::vector<std::string_view> lines;
  for (std::string_view rest = window.sample(settled ? 1 : 2);
       !rest.empty() && lines.size() < most_sample_lines;) {
    const std::string_view whole = take_line(rest);
    const std::string_view text = trim(whole);
    if (text.find_first_not_of(",;|\" \t") != std::string_view::npos &&
        (!is_comment(text) || (hashtags && joins_hashtags(text)))) {
      lines.push_back(whole.substr(0, whole.find('\n')));
    }
  }
  if (lines.empty()) throw InputError{"it has no edges"};
  return lines;
}

/// How many rows are a title or a header.
std::size_t first_edge(const std::vector<Fields>& rows, const ReadOptions& options) {
  if (options.header) return *options.header ? 1 : 0;
  const std::size_t top = std::min(rows.size(), most_title_lines);
  for (std::size_t at = 0; at < top; ++at) {
    if (ends_by_name(rows[at])) return at + 1;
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
  if (options.named_vertices != true && rest > 0 &&
      10 * std::count_if(rows.end() - rest, rows.end(), numeric) >= 9 * rest) {
    return first;
  }
  // Among names, only a word above a column of weights gives a header away.
  const auto weighted = [](const Fields& row) { return row.size() > 2 && parse_number(row[2]); };
  return rows.size() > 1 && rows[0].size() > 2 && !weighted(rows[0]) && weighted(rows[1]) ? 1 : 0;
}

void take_roles_from(const Fields& header, EdgeShape& shape, const Opening& opening) {
  if (const auto ends = ends_by_name(header)) {
    std::tie(shape.source, shape.target) = *ends;
  } else if (!header.empty() && header.front().empty()) {
    shape.source = 1;
    shape.target = 2;
  }
  if (opening.options.unweighted) return;
  shape.weight = find_role(header, {"weight", "weights", "value", "w"});
  if (shape.weight) return;
  for (std::size_t at = 0; at < header.size(); ++at) {
    if (at == shape.source || at == shape.target || header[at].empty()) continue;
    if (find_role({header[at]}, {"id", "edge", "index", "key", "label", "type", "time", "timestamp",
                                 "ts", "date", "year"})) {
      opening.options.notice(fmt::format("{}: the column {} is not taken for weights", opening.name,
                                         quote(header[at])));
    } else if (const auto other = std::exchange(shape.weight, at)) {
      throw InputError{
          fmt::format("{} and {} could both be the weights; call one 'weight', or use --unweighted",
                      quote(header[*other]), quote(header[at]))};
    }
  }
}

bool counts_lines(std::span<const Fields> rows) {
  const auto first = rows.size() < 4 || rows[0].empty() ? std::nullopt : parse_id(rows[0][0]);
  for (std::size_t at = 0; first && at < rows.size(); ++at) {
    if (rows[at].size() < 3 || parse_id(rows[at][0]) != *first + at || !parse_id(rows[at][2]))
      return false;
  }
  return first && *first <= 1;
}

/// "30 30 86" or "30 86" above 86 edges among 30 vertices.
bool starts_with_sizes(std::span<const Fields> rows) {
  const Fields& top = rows.front();
  if (rows.size() < 5 || top.size() < 2 || top.size() > 3 || (top.size() == 3 && top[0] != top[1]))
    return false;
  const std::uint64_t order = parse_id(top[0]).value_or(0);
  const std::uint64_t count = parse_id(top.back()).value_or(0);
  const bool fits =
      count == rows.size() - 1 || (rows.size() == most_sample_lines && count >= rows.size());
  return fits && (top.size() == 3 || count > order + order / 8) &&
         std::ranges::all_of(rows.subspan(1), [&](const Fields& row) {
           return row.size() >= 2 && std::max(parse_id(row[0]).value_or(no_limit),
                                              parse_id(row[1]).value_or(no_limit)) <= order;
         });
}

/// From 1990 to 2049, in seconds or a decimal part of them.
bool ends_in_timestamp(const Fields& row) {
  constexpr double earliest = 6.3e8;
  constexpr double latest = 2.5e9;
  const double value = row.size() == 3 ? parse_number(row[2]).value_or(0) : 0;
  return std::ranges::any_of(std::array{1e0, 1e3, 1e6, 1e9}, [&](double unit) {
    return value >= earliest * unit && value <= latest * unit && row[2].find_first_of("eE") == npos;
  });
}

/// Numbers that are no edges would otherwise be added to the graph without a word.
void refuse_other_numbers(std::span<const Fields> rows, bool unweighted) {
  if (starts_with_sizes(rows)) {
    throw InputError{
        "the first line could be the size of the graph or an edge; use --header or --no-header"};
  }
  const auto whole_weight = [](const Fields& row) {
    return row.size() < 3 || std::ranges::all_of(row[2], is_digit);
  };
  if (rows.size() > 4 && rows[0] == Fields{"0", "1", "2"} &&
      std::ranges::none_of(rows.subspan(1), whole_weight)) {
    throw InputError{
        "the first line could be pandas' header or an edge; use --header or --no-header"};
  }
  if (!unweighted && rows.size() > 1 && std::ranges::all_of(rows, ends_in_timestamp)) {
    throw InputError{
        "the third field could be a timestamp or a weight; use --unweighted for the first, and "
        "--no-header for the second"};
  }
  if (rows[0].size() == 4 && counts_lines(rows)) {
    throw InputError{
        "the first field counts the lines; remove it if it is a row label, or else use "
        "--no-header"};
  }
}

void take_types_from(std::span<const Fields> rows, EdgeShape& shape, const ReadOptions& options) {
  std::size_t names = 0;
  bool commas = false;
  for (const Fields& row : rows) {
    if (row.size() <= std::max(shape.source, shape.target)) continue;
    for (const std::size_t end : {shape.source, shape.target})
      names += numeric_vertex(row[end]) ? 0 : 1;
    if (shape.weight && *shape.weight < row.size()) {
      const std::string_view weight = row[*shape.weight];
      commas |= weight.find(',') != npos && !parse_number(weight, '.');
    }
  }
  // A stray word among numbers is a fault, not a sign of names.
  shape.named =
      options.named_vertices.value_or(rows.empty() || (names > 1 && 4 * names >= rows.size()));
  shape.syntax.point = options.decimal_point.value_or(commas ? ',' : '.');
}

}  // namespace

EdgeShape sniff_edges(Opening& opening) {
  const ReadOptions& options = opening.options;
  Window& window = opening.window;
  std::vector<std::string_view> lines = content_lines(window, options);
  EdgeShape shape;
  shape.attributes = std::ranges::all_of(lines, [](std::string_view line) {
    return trim(line).ends_with('}') && (line.find("{'") != npos || trim(line).ends_with("{}"));
  });
  if (shape.attributes) {
    for (std::string_view& line : lines) line = line.substr(0, line.find('{'));
  }
  shape.separator = options.separator.value_or(detect_edge_separator(lines));
  shape.syntax.separator =
      shape.separator == ' ' && lines.back().find('\t') != npos ? '\t' : shape.separator;

  std::vector<Fields> all_rows;
  for (const std::string_view line : lines)
    split_fields(line, shape.separator, all_rows.emplace_back());
  const std::size_t first = first_edge(all_rows, options);
  const auto rows = std::span{all_rows}.subspan(first);
  Fields header = first > 0 ? all_rows[first - 1] : Fields{};
  shape.width = rows.empty() ? header.size() : rows.front().size();

  // R puts its row names in quotes, and leaves them out of the header.
  const bool quoted_count = counts_lines(rows) && lines.back().starts_with('"') &&
                            std::ranges::count(lines.back(), '"') == 2;
  const bool labels = quoted_count || (header.size() + 1 == shape.width && counts_lines(rows));
  if (labels && header.size() + 1 == shape.width) header.insert(header.begin(), std::string_view{});
  // A title has any number of words, and names no columns.
  const bool names_columns =
      !header.empty() &&
      (header.size() == shape.width || (header.size() > shape.width && ends_by_name(header)));
  if (names_columns && !parse_number(header.front())) {
    take_roles_from(header, shape, opening);
  } else {
    if (first == 0 && !options.header && !labels) refuse_other_numbers(rows, options.unweighted);
    if (shape.width > 4 && !options.unweighted) {
      throw InputError{fmt::format(
          "{} fields are too many for an edge; a dense matrix belongs in a .mtx or .npy file",
          shape.width)};
    }
    shape.source = labels ? 1 : 0;
    shape.target = shape.source + 1;
    if (const auto ends = ends_by_name(header)) std::tie(shape.source, shape.target) = *ends;
    const std::size_t after = std::max(shape.source, shape.target) + 1;
    if (shape.width > after && !options.unweighted) shape.weight = after;
  }
  take_types_from(rows, shape, options);

  if (first > 0) {
    const std::string_view line = lines[first - 1];
    shape.header_line = trim(line);
    window.skip(static_cast<std::size_t>(line.data() + line.size() - window.text().data()));
  }
  return shape;
}

}  // namespace weir
