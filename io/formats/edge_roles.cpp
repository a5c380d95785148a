#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/edge_roles.hpp>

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
          "start", "end", "head", "tail", "origin", "left", "right", "source", "target", "from",
          "src", "dst", "dest", "payer", "payee", "winner", "loser");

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

/// "store_id" and "brand_id", but not "user_id" and "friend_id" or "user_a_id" and "user_b_id".
bool may_be_two_sets(std::string_view first, std::string_view second) {
  const auto names_a_set = [](std::string_view column) {
    const std::string name = bare_name(column);
    return lowercase(column).ends_with("id") && name.size() > 2 &&
           std::ranges::none_of(relation_words, [&](std::string_view word) {
             return name.find(word) != std::string::npos;
           });
  };
  const std::string a = bare_name(first);
  const std::string b = bare_name(second);
  constexpr std::size_t shared_letters = 3;
  return names_a_set(first) && names_a_set(second) && !b.starts_with(a.substr(0, shared_letters)) &&
         !b.ends_with(a.substr(a.size() - shared_letters));
}

bool has_two_sides(std::string_view first, std::string_view second) {
  const auto pairs_up = [](std::string_view owner, std::string_view thing) {
    return is_one_of(owner, owner_words) && is_one_of(thing, thing_words);
  };
  if (pairs_up(first, second) || pairs_up(second, first)) return true;
  if (!may_be_two_sets(first, second)) return false;
  throw InputError{fmt::format(
      "{} and {} could be one set of vertices or two; use `bipartite=false` or `bipartite=true`",
      quote(first), quote(second))};
}

std::optional<std::size_t> find_weight(Header header, const EdgeRoles& roles,
                                       const std::string& input, const ReadOptions& options) {
  std::optional<std::size_t> weight = find_role(header, weight_words);
  if (weight && *weight != roles.source && *weight != roles.target) return weight;
  weight.reset();
  for (std::size_t at = 0; at < header.size(); ++at) {
    if (at == roles.source || at == roles.target || header[at].empty()) continue;
    if (is_one_of(header[at], not_weight_words)) {
      options.notice(
          fmt::format("{}: the column {} is not taken for weights", input, quote(header[at])));
    } else if (const auto other = std::exchange(weight, at)) {
      throw InputError{fmt::format(
          "{} and {} could both be the weights; call one 'weight', or use `unweighted=true`",
          quote(header[*other]), quote(header[at]))};
    }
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
  if (owner && thing) return std::pair{std::min(*owner, *thing), std::max(*owner, *thing)};
  return std::nullopt;
}

EdgeRoles edge_roles(Header header, const std::string& input, const ReadOptions& options,
                     const Demand& demand) {
  EdgeRoles roles;
  if (const auto ends = ends_by_name(header)) {
    std::tie(roles.source, roles.target) = *ends;
  } else if (header.size() > 2 && header.front().empty()) {
    roles.source = 1;
    roles.target = 2;
  }
  if (header.size() < 2) throw InputError{"an edge list needs two columns of vertices"};
  roles.bipartite = demand.bipartite ? *demand.bipartite
                                     : has_two_sides(header[roles.source], header[roles.target]);
  if (!options.unweighted) roles.weight = find_weight(header, roles, input, options);
  return roles;
}

}  // namespace weir
