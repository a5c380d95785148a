#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/formula/term_part.hpp>
#include <weir/operators/rows/group_keys.hpp>

namespace weir {
namespace {

using Coding = TermPart::Coding;

/// The rank of each level: as declared, else by number if all are numbers, else by alphabet.
std::map<std::string_view, std::size_t> ranked(const std::set<std::string_view>& distinct,
                                               std::span<const std::string> declared) {
  std::vector<std::string_view> levels{distinct.begin(), distinct.end()};
  std::ranges::stable_sort(levels, {}, lowercase);
  if (std::ranges::all_of(levels, [](auto level) { return whole_text_number(level).has_value(); }))
    std::ranges::stable_sort(levels, {}, whole_text_number);
  std::ranges::stable_sort(levels, {},
                           [&](auto level) { return std::ranges::find(declared, level); });
  std::map<std::string_view, std::size_t> ranks;
  for (const std::string_view level : levels) ranks.emplace(level, ranks.size());
  return ranks;
}

std::string take_word(std::span<const std::string>& words) {
  Snapshot::expect(!words.empty(), "term parts");
  return std::exchange(words, words.subspan(1)).front();
}

std::size_t take_count(std::span<const std::string>& words, std::size_t most) {
  const double count = whole_text_number(take_word(words)).value_or(-1);
  Snapshot::expect(count >= 0 && count <= static_cast<double>(most), "term parts");
  return static_cast<std::size_t>(count);
}

}  // namespace

std::vector<std::string_view> split_level(std::span<const TermPart> parts, std::string_view level) {
  auto factors = std::ssize(parts) - std::ranges::count(parts, Coding::number, &TermPart::coding);
  std::vector<std::string_view> split(parts.size());
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (parts[at].coding == Coding::number) continue;
    split[at] = --factors == 0 ? level : level.substr(0, level.find(between_levels));
    level.remove_prefix(std::min(level.size(), split[at].size() + 1));
  }
  return split;
}

std::string coefficient_name(std::span<const TermPart> parts, std::string_view level) {
  const std::vector<std::string_view> split = split_level(parts, level);
  std::string name;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    name.append(at == 0 ? "" : ":").append(parts[at].name);
    if (parts[at].coding != Coding::number) name.append("=").append(split[at]);
  }
  return name;
}

std::vector<std::size_t> coded_levels(std::span<const TermPart> parts,
                                      std::span<const std::string_view> levels) {
  std::vector<std::vector<std::string_view>> split;
  for (const std::string_view level : levels) split.push_back(split_level(parts, level));
  std::vector<std::size_t> order;
  while (order.size() < levels.size()) order.push_back(order.size());
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const TermPart& part = parts[at];
    if (part.coding == Coding::number) continue;
    std::set<std::string_view> distinct;
    for (const auto& each : split) distinct.insert(each[at]);
    const auto ranks = ranked(distinct, part.level_order);
    const auto rank_of = [&](std::size_t level) { return ranks.at(split[level][at]); };
    std::erase_if(order, [&](std::size_t level) {
      return part.coding == Coding::all_but_first
                 ? rank_of(level) == 0
                 : std::ranges::count(part.references, split[level][at]) > 0;
    });
    std::ranges::stable_sort(order, {}, rank_of);
  }
  return order;
}

void save_parts(std::span<const TermPart> parts, std::vector<std::string>& words) {
  words.push_back(std::to_string(parts.size()));
  for (const TermPart& part : parts) {
    words.insert(words.end(), {part.name, std::to_string(static_cast<int>(part.coding)),
                               part.is_text ? "1" : "0"});
    for (const auto* list : {&part.references, &part.level_order}) {
      words.push_back(std::to_string(list->size()));
      words.insert(words.end(), list->begin(), list->end());
    }
  }
}

std::vector<TermPart> load_parts(std::span<const std::string>& words) {
  std::vector<TermPart> parts(take_count(words, words.size()));
  for (TermPart& part : parts) {
    part.name = take_word(words);
    part.coding =
        static_cast<Coding>(take_count(words, static_cast<std::size_t>(Coding::all_but_named)));
    part.is_text = take_count(words, 1) == 1;
    for (auto* list : {&part.references, &part.level_order}) {
      list->resize(take_count(words, words.size()));
      for (std::string& word : *list) word = take_word(words);
    }
  }
  return parts;
}

}  // namespace weir
