#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/edge_sniff.hpp>
#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using Line = std::vector<std::string_view>;

constexpr std::size_t most_sample_lines = 2000;
constexpr std::size_t most_title_lines = 8;

bool numeric_vertex(std::string_view field) {
  // Leading zeros, as in postal codes, have to come back in the answer.
  return parse_id(field) && !(field.size() > 1 && field[0] == '0' && is_digit(field[1]));
}

/// The separator that splits most sample lines into two fields or more; blanks come last.
char detect_edge_separator(const std::vector<std::string_view>& lines) {
  char best = ' ';
  std::size_t best_count = 0;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    Line fields;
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
  Line words;
  split_fields(lines.back(), ' ', words);
  const bool numbers = words.size() >= 2 && parse_id(words[0]) && parse_id(words[1]);
  return numbers && (best != '\t' || !lines.back().starts_with('\t')) ? ' ' : best;
}

/// Stops at a line that may start with a hashtag. Returns whether KONECT's mark of a bipartite list
/// was among the comments.
bool skip_leading_comments(Window& window) {
  bool bipartite = false;
  for (auto line = window.peek_line(); line; line = window.peek_line()) {
    std::string_view text = trim(*line);
    if (!text.empty() && (!is_comment(text) || is_hashtag(text))) break;
    bipartite |= take_word(text) == "%" && take_word(text) == "bip";
    window.skip(line->size());
  }
  return bipartite;
}

std::vector<std::string_view> content_lines(Window& window) {
  const auto line = window.peek_line();
  if (!line) throw InputError{"it has no edges"};
  const bool settled = is_digit(trim(*line).front());
  std::vector<std::string_view> lines;
  for (std::string_view rest = window.sample(settled ? 1 : 2);
       !rest.empty() && lines.size() < most_sample_lines;) {
    const std::string_view whole = take_line(rest);
    const std::string_view text = trim(whole);
    if (has_content(text) && (!is_comment(text) || is_hashtag(text)))
      lines.push_back(whole.substr(0, whole.find('\n')));
  }
  if (lines.empty()) throw InputError{"it has no edges"};
  return lines;
}

bool joins_numbers(const Line& row) {
  return row.size() >= 2 && parse_id(row[0]) && parse_id(row[1]);
}

/// "#cats dogs" is a comment above numbers, but may be an edge above names. Takes the comments out.
void drop_hash_comments(std::vector<std::string_view>& lines, const ReadOptions& options) {
  const auto is_tagged = [](std::string_view line) { return is_hashtag(trim(line)); };
  std::vector<std::string_view> plain = lines;
  if (std::erase_if(plain, is_tagged) == 0) return;
  const char separator =
      options.separator.value_or(detect_edge_separator(plain.empty() ? lines : plain));
  const auto split = [&](std::string_view line) {
    Line fields;
    split_fields(line, separator, fields);
    return fields;
  };
  const Line last = split(plain.empty() ? lines.back() : plain.back());
  const auto is_number = [](std::string_view field) { return parse_number(field).has_value(); };
  if (last.size() >= 2 && is_number(last[0]) && is_number(last[1])) {
    lines = plain;
    return;
  }
  while (is_tagged(lines.front()) && split(lines.front()).size() != last.size())
    lines.erase(lines.begin());
  if (!is_tagged(lines.front()) || options.header || ends_by_name(split(lines.front()))) return;
  const auto ends_in_tag = [&](std::string_view line) {
    const Line fields = split(line);
    return fields.size() >= 2 && is_hashtag(fields[1]);
  };
  const bool later_tags =
      std::any_of(std::ranges::find_if_not(lines, is_tagged), lines.end(), is_tagged) ||
      std::any_of(lines.begin() + 1, lines.end(), ends_in_tag);
  if (!later_tags)
    throw InputError{
        "this line could be a comment or an edge from a hashtag; use `header=true` or "
        "`header=false`"};
}

/// How many rows are a title or a header.
std::size_t first_edge(const std::vector<Line>& rows, const ReadOptions& options) {
  if (options.header) return *options.header ? 1 : 0;
  const std::size_t top = std::min(rows.size(), most_title_lines);
  for (std::size_t at = 0; at < top; ++at) {
    if (ends_by_name(rows[at])) return at + 1;
  }
  const auto wordy = [](const Line& row) { return row.empty() || !parse_number(row[0]); };
  std::size_t first = 0;
  while (first < top && wordy(rows[first]) &&
         (rows[first].size() != 2 || !parse_id(rows[first][1]) || rows.back().size() != 2))
    ++first;
  const auto rest = static_cast<std::ptrdiff_t>(rows.size() - first);
  if (options.named_vertices != true && rest > 0 &&
      10 * std::count_if(rows.end() - rest, rows.end(), joins_numbers) >= 9 * rest) {
    return first;
  }
  // Among names, only a word above a column of weights gives a header away.
  const auto weighted = [](const Line& row) { return row.size() > 2 && parse_number(row[2]); };
  return rows.size() > 1 && rows[0].size() > 2 && !weighted(rows[0]) && weighted(rows[1]) ? 1 : 0;
}

bool counts_lines(std::span<const Line> rows) {
  const auto first = rows.size() < 4 || rows[0].empty() ? std::nullopt : parse_id(rows[0][0]);
  if (!first || *first > 1) return false;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (rows[at].size() < 3 || parse_id(rows[at][0]) != *first + at || !parse_id(rows[at][2]))
      return false;
  }
  return true;
}

/// "30 30 86" or "30 86" above 86 edges among 30 vertices.
bool starts_with_sizes(std::span<const Line> rows) {
  const Line& top = rows.front();
  if (rows.size() < 5 || top.size() < 2 || top.size() > 3 || (top.size() == 3 && top[0] != top[1]))
    return false;
  const std::uint64_t order = parse_id(top[0]).value_or(0);
  const std::uint64_t count = parse_id(top.back()).value_or(0);
  const bool fits =
      count == rows.size() - 1 || (rows.size() == most_sample_lines && count >= rows.size());
  return fits && (top.size() == 3 || count > order + order / 8) &&
         std::ranges::all_of(rows.subspan(1), [&](const Line& row) {
           return row.size() >= 2 && std::max(parse_id(row[0]).value_or(no_limit),
                                              parse_id(row[1]).value_or(no_limit)) <= order;
         });
}

/// pandas calls unnamed columns 0, 1 and 2, which is also how many lists of edges begin. Returns
/// whether the first row is that header, and throws if the others leave it in doubt.
bool starts_with_numbered_header(std::span<const Line> rows, char separator,
                                 const Opening& opening) {
  const Line& top = rows.front();
  if (rows.size() < 2 || (top != Line{"0", "1"} && top != Line{"0", "1", "2"})) return false;
  const auto below = rows.subspan(1);
  if (std::ranges::none_of(below, joins_numbers)) return true;
  const auto has_vertex_0 = [](const Line& row) {
    return row.size() >= 2 && (row[0] == "0" || row[1] == "0");
  };
  const auto repeats_top = [](const Line& row) {
    return row.size() >= 2 && row[0] == "0" && row[1] == "1";
  };
  const auto whole_weight = [](const Line& row) {
    return row.size() < 3 || std::ranges::all_of(row[2], is_digit);
  };
  const auto source = [](const Line& row) {
    return row.empty() ? 0 : parse_id(row[0]).value_or(0);
  };
  // A list that really begins with vertex 0 goes on with it, and is sorted.
  const bool out_of_place = std::ranges::none_of(below, has_vertex_0) ||
                            std::ranges::any_of(below, repeats_top) ||
                            !std::ranges::is_sorted(rows, {}, source);
  if ((separator == ',' && out_of_place) ||
      (rows.size() > 4 && std::ranges::none_of(below, whole_weight)))
    throw InputError{
        "the first line could be pandas' header or an edge; use `header=true` or `header=false`"};
  if (separator == ',')
    opening.options.notice(
        opening.name +
        ": the first line is taken for an edge; if it is pandas' header, use `header=true`");
  return false;
}

/// Numbers that are no edges would otherwise be added to the graph without a word.
void refuse_other_numbers(std::span<const Line> rows) {
  if (starts_with_sizes(rows)) {
    throw InputError{
        "the first line could be the size of the graph or an edge; use `header=true` or "
        "`header=false`"};
  }
  if (rows[0].size() == 4 && counts_lines(rows)) {
    throw InputError{
        "the first field counts the lines; remove it if it is a row label, or else use "
        "`header=false`"};
  }
}

/// For weights that are known only by their place.
void refuse_times(std::span<const Line> rows, std::size_t weight, bool below_header) {
  if (!may_hold_times(rows, weight)) return;
  throw InputError{fmt::format(
      "the third field could be a timestamp or a weight; use `unweighted=true` for the first, and "
      "{} for the second",
      below_header ? "the header source,target,weight" : "`header=false`")};
}

void take_types_from(std::span<const Line> rows, EdgeShape& shape, const ReadOptions& options) {
  std::size_t names = 0;
  bool commas = false;
  for (const Line& row : rows) {
    if (row.size() <= std::max(shape.roles.source, shape.roles.target)) continue;
    for (const std::size_t end : {shape.roles.source, shape.roles.target})
      names += numeric_vertex(row[end]) ? 0 : 1;
    if (shape.roles.weight && *shape.roles.weight < row.size()) {
      const std::string_view weight = row[*shape.roles.weight];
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
  const bool marked_bipartite = skip_leading_comments(window);
  std::vector<std::string_view> lines = content_lines(window);
  drop_hash_comments(lines, options);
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

  std::vector<Line> all_rows;
  for (const std::string_view line : lines)
    split_fields(line, shape.separator, all_rows.emplace_back());
  if (!shape.attributes && !marked_bipartite) shape.square = find_square(all_rows, options);
  if (shape.square) return shape;
  std::size_t first = first_edge(all_rows, options);
  if (first == 0 && !options.header &&
      starts_with_numbered_header(all_rows, shape.separator, opening))
    first = 1;
  const auto rows = std::span{all_rows}.subspan(first);
  Line header = first > 0 ? all_rows[first - 1] : Line{};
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
    Demand demand = opening.demand;
    if (marked_bipartite) demand.bipartite = true;
    shape.roles = edge_roles(header, rows, opening.name, options, demand);
  } else {
    if (first == 0 && !options.header && !labels) refuse_other_numbers(rows);
    if (shape.width > 4 && !options.unweighted) {
      throw InputError{
          fmt::format("{} fields are too many for an edge, and the table is not square; take a "
                      "data matrix to pca",
                      shape.width)};
    }
    shape.roles.source = labels ? 1 : 0;
    shape.roles.target = shape.roles.source + 1;
    if (const auto ends = ends_by_name(header))
      std::tie(shape.roles.source, shape.roles.target) = *ends;
    const std::size_t after = std::max(shape.roles.source, shape.roles.target) + 1;
    if (shape.width > after && !options.unweighted) {
      shape.roles.weight = after;
      if (options.header != false) refuse_times(rows, after, first > 0);
    }
  }
  take_types_from(rows, shape, options);

  shape.roles.bipartite |= marked_bipartite;

  const std::string_view above = first > 0 ? lines[first - 1] : lines.front().substr(0, 0);
  shape.header_line = trim(above);
  const auto end = static_cast<std::size_t>(above.data() + above.size() - window.text().data());
  window.skip(first > 0 ? std::min(window.text().find('\n', end), window.text().size()) + 1 : end);
  return shape;
}

}  // namespace weir
