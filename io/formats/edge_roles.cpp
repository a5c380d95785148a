#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using Vocabulary = std::span<const std::string_view>;

constexpr auto source_words =
    words("source", "src", "from", "node1", "id1", "row", "user1", "vertex1", "protein1", "gene1");
constexpr auto target_words = words("target", "dst", "dest", "destination", "to", "node2", "id2",
                                    "col", "column", "user2", "vertex2", "protein2", "gene2");
constexpr auto weight_words = words("weight", "weights", "value", "w");
constexpr auto not_weight_words =
    words("id", "edge", "index", "key", "label", "type", "time", "timestamp", "ts", "date", "year");
// A name that ends in one of these, as "created_at" does, is that of a point in time.
constexpr auto instant_words =
    words("at", "date", "datetime", "timestamp", "ts", "unix", "unixtime");

// A column of people or samples beside one of these things is a list of two sets.
constexpr auto owner_words =
    words("user", "customer", "client", "visitor", "reviewer", "author", "actor", "student",
          "patient", "session", "order", "playlist", "doc", "document", "cell", "drug");
constexpr auto thing_words =
    words("item", "product", "movie", "film", "book", "song", "track", "artist", "album", "video",
          "game", "business", "paper", "article", "course", "tag", "word", "term", "gene",
          "disease", "sku", "asin");
// These name a role in a relation within one set.
constexpr auto relation_words =
    words("friend", "follow", "parent", "child", "manager", "sender", "receiver", "recipient",
          "caller", "callee", "citing", "cited", "ref", "neighbo", "other", "related", "contact",
          "start", "end", "head", "tail", "origin", "left", "right", "source", "from", "src", "dst",
          "dest", "payer", "payee", "winner", "loser", "export", "import", "ego", "first", "prey");
// These do not say what a vertex is.
constexpr auto generic_words =
    words("id", "idx", "index", "no", "nr", "num", "number", "code", "key", "name", "label");

/// "Source_ID" is "source".
std::string bare_name(std::string_view column) {
  std::string name = lowercase(column);
  std::erase_if(name, [](char letter) {
    return std::string_view{"_ -#"}.find(letter) != std::string_view::npos;
  });
  for (const std::string_view suffix : {"id", "name", "node", "vertex"}) {
    if (name.size() > suffix.size() && name.ends_with(suffix))
      name.resize(name.size() - suffix.size());
  }
  return name;
}

bool is_one_of(std::string_view column, Vocabulary words) {
  return std::ranges::count(words, bare_name(column)) > 0;
}

std::optional<std::size_t> find_role(Header header, Vocabulary words) {
  for (std::size_t at = 0; at < header.size(); ++at) {
    if (is_one_of(header[at], words)) return at;
  }
  return std::nullopt;
}

/// "fromNodeID_2" has "from", "node" and "id".
std::vector<std::string> words_in(std::string_view column) {
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_letter = [&](char letter) {
    return is_upper(letter) || is_lower(letter) || static_cast<unsigned char>(letter) >= 0x80;
  };
  std::vector<std::string> found;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= column.size(); ++at) {
    const bool gap = at == column.size() || !is_letter(column[at]);
    const bool hump =
        !gap && at > 0 && is_upper(column[at]) &&
        (is_lower(column[at - 1]) || (at + 1 < column.size() && is_lower(column[at + 1])));
    if (!gap && !hump) continue;
    if (at > start) found.push_back(lowercase(column.substr(start, at - start)));
    start = gap ? at + 1 : at;
  }
  return found;
}

/// The words of a name that say what its vertices are. "user_a_id" has "user", and "V1" has none.
std::vector<std::string> nouns_in(std::string_view column) {
  std::vector<std::string> nouns = words_in(column);
  std::erase_if(nouns, [](const std::string& word) {
    return word.size() == 1 || std::ranges::count(generic_words, word) > 0;
  });
  return nouns;
}

/// Two names are of one set if they have a noun in common, as "home_team" and "away_team" do, if
/// one is a role such as "friend_id", or if they only count, as "a" and "b" do.
bool name_one_set(std::string_view first, std::string_view second) {
  const std::vector<std::string> left = nouns_in(first);
  const std::vector<std::string> right = nouns_in(second);
  const auto is_role = [](const std::string& noun) {
    return std::ranges::any_of(relation_words,
                               [&](std::string_view role) { return noun.starts_with(role); });
  };
  // "genea" and "geneb" are alike too.
  const auto alike = [](std::string_view a, std::string_view b) {
    return a == b || (a.size() > 2 && a.substr(0, a.size() - 1) == b.substr(0, b.size() - 1));
  };
  return (left.empty() && right.empty()) || std::ranges::any_of(left, is_role) ||
         std::ranges::any_of(right, is_role) ||
         std::ranges::find_first_of(left, right, alike) != left.end();
}

/// A name in both columns is one vertex, but two sets may each count their own ids from 1.
bool may_hold_ids(Header header, FieldRows rows, std::size_t column) {
  return lowercase(header[column]).ends_with("id") ||
         std::ranges::any_of(
             rows, [&](const auto& row) { return column < row.size() && parse_id(row[column]); });
}

bool has_two_sides(Header header, FieldRows rows, const EdgeRoles& roles, Records wanted) {
  const std::string_view first = header[roles.source];
  const std::string_view second = header[roles.target];
  const auto pairs_up = [](std::string_view owner, std::string_view thing) {
    return is_one_of(owner, owner_words) && is_one_of(thing, thing_words);
  };
  if (pairs_up(first, second) || pairs_up(second, first)) return true;
  if ((is_one_of(first, source_words) && is_one_of(second, target_words)) ||
      name_one_set(first, second) || !may_hold_ids(header, rows, roles.source) ||
      !may_hold_ids(header, rows, roles.target))
    return false;
  // Only a sketch of entries has the option.
  throw InputError{fmt::format(
      "{} and {} could be one set of vertices or two; {}", quote(first), quote(second),
      wanted == Records::entries
          ? "use `bipartite=false` or `bipartite=true`"
          : "call them source and target for one, or start the file with '% bip' for two")};
}

/// From 1990 to 2049, in seconds or a decimal part of them.
bool is_timestamp(std::string_view field) {
  constexpr double earliest = 6.3e8;
  constexpr double latest = 2.5e9;
  const double value = parse_number(field).value_or(0);
  return std::ranges::any_of(std::array{1e0, 1e3, 1e6, 1e9}, [&](double unit) {
    return value >= earliest * unit && value <= latest * unit && field.find_first_of("eE") == npos;
  });
}

/// 20240131
bool is_packed_date(std::string_view field) {
  if (field.size() != 8 || !std::ranges::all_of(field, is_digit)) return false;
  const std::string_view year = field.substr(0, 4);
  return is_likely_year(static_cast<std::int64_t>(parse_id(year).value_or(0))) &&
         parse_instant(fmt::format("{}-{}-{}", year, field.substr(4, 2), field.substr(6)),
                       DateOrder::unknown);
}

bool names_no_weight(std::string_view column) {
  const std::vector<std::string> parts = words_in(column);
  return is_one_of(column, not_weight_words) ||
         (!parts.empty() &&
          (parts.front() == "unix" || std::ranges::count(instant_words, parts.back()) > 0));
}

std::optional<std::size_t> find_weight(Header header, FieldRows rows, const EdgeRoles& roles,
                                       const std::string& input, const ReadOptions& options) {
  std::optional<std::size_t> weight = find_role(header, weight_words);
  if (weight && *weight != roles.source && *weight != roles.target) return weight;
  weight.reset();
  for (std::size_t at = 0; at < header.size(); ++at) {
    if (at == roles.source || at == roles.target || header[at].empty()) continue;
    if (names_no_weight(header[at])) {
      options.notice(not_weights_notice(input, header[at]));
    } else if (const auto other = std::exchange(weight, at)) {
      throw InputError{fmt::format(
          "{} and {} could both be the weights; call one 'weight', or use `unweighted=true`",
          quote(header[*other]), quote(header[at]))};
    }
  }
  if (weight && may_hold_times(rows, *weight)) {
    throw InputError{fmt::format(
        "{} could be timestamps or weights; use `unweighted=true`, or call the column 'weight'",
        quote(header[*weight]))};
  }
  return weight;
}

}  // namespace

std::optional<std::pair<std::size_t, std::size_t>> ends_by_name(Header header) {
  const auto source = find_role(header, source_words);
  const auto target = find_role(header, target_words);
  if (source && target) return std::pair{*source, *target};
  const auto owner = find_role(header, owner_words);
  const auto thing = find_role(header, thing_words);
  if (owner && thing) return std::pair{*owner, *thing};
  return std::nullopt;
}

bool names_role(std::string_view column) {
  return is_one_of(column, source_words) || is_one_of(column, target_words) ||
         is_one_of(column, owner_words) || is_one_of(column, thing_words) ||
         is_one_of(column, weight_words);
}

bool may_hold_times(FieldRows rows, std::size_t column) {
  return rows.size() > 1 && std::ranges::all_of(rows, [&](const auto& row) {
           return column < row.size() && (is_timestamp(row[column]) || is_packed_date(row[column]));
         });
}

std::string not_weights_notice(const std::string& input, std::string_view column) {
  return fmt::format("{}: the column {} is not taken for weights", input, quote(column));
}

EdgeRoles edge_roles(Header header, FieldRows rows, const std::string& input,
                     const ReadOptions& options, const Demand& demand) {
  EdgeRoles roles;
  if (const auto ends = ends_by_name(header)) {
    std::tie(roles.source, roles.target) = *ends;
  } else if (header.size() > 2 && header.front().empty()) {
    roles.source = 1;
    roles.target = 2;
  }
  if (header.size() < 2) throw InputError{"an edge list needs two columns of vertices"};
  roles.end_names = {std::string{header[roles.source]}, std::string{header[roles.target]}};
  if (roles.end_names.front() != roles.end_names.back() &&
      std::ranges::equal(roles.end_names | std::views::reverse, demand.field_names)) {
    std::swap(roles.source, roles.target);
    roles.end_names = demand.field_names;
  }
  if (demand.records == Records::matrix && roles.source > roles.target) {
    options.notice(fmt::format("{}: the column {} gives the rows, and {} the columns", input,
                               quote(header[roles.source]), quote(header[roles.target])));
  }
  roles.bipartite =
      demand.bipartite ? *demand.bipartite : has_two_sides(header, rows, roles, demand.records);
  if (!options.unweighted) roles.weight = find_weight(header, rows, roles, input, options);
  return roles;
}

}  // namespace weir
