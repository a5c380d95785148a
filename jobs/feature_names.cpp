#include <filesystem>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/io/open.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/jobs/feature_names.hpp>

namespace weir {
namespace {

/// 10x Genomics lists an id, the gene's symbol and its type.
std::string_view name_in(std::string_view line) {
  const std::size_t tab = line.find('\t');
  return tab == npos ? line : line.substr(tab + 1, line.find('\t', tab + 1) - tab - 1);
}

}  // namespace

FeatureNames::FeatureNames(std::string path) : path_{std::move(path)} {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path_, ignored)) held_ = std::make_shared<std::string>();
  each_line(path_, [&](std::string_view line) {
    if (held_) held_->append(name_in(line)).push_back('\n');
    ++count_;
  });
}

void FeatureNames::each(const std::function<void(std::uint64_t, std::string_view)>& visit) const {
  std::uint64_t position = 0;
  if (!held_) {
    each_line(path_, [&](std::string_view line) { visit(position++, name_in(line)); });
    return;
  }
  for (std::string_view rest = *held_; !rest.empty();) visit(position++, trim(take_line(rest)));
}

void FeatureNames::require_width(std::uint64_t width) const {
  if (width == 0 || width == count_) return;
  throw InputError{fmt::format("there are {} features, but {} lists {} names; is `samples` right?",
                               width, path_, count_)};
}

void FeatureNames::apply(Components& components) const {
  require_width(components.order);
  const Numbering& numbering = components.numbering;
  const std::uint64_t first = components.order > 0 ? components.first_id : numbering.first_id;
  if (!numbering.known && numbering.largest_id != count_ && !components.pairs.empty())
    components.note =
        "the names are taken to start at feature 1, as there is no feature 0; read the data with "
        "`first_index=0` if they do not";

  std::unordered_multimap<std::uint64_t, std::string*> wanted;
  std::vector<Eigenpairs*> lists{&components};
  if (components.sparse) lists.push_back(&*components.sparse);
  for (Eigenpairs* const list : lists) {
    for (Eigenpair& pair : list->pairs) {
      for (std::size_t at = 0; at < pair.ids.size(); ++at)
        wanted.emplace(pair.ids[at] - first, &pair.indices[at]);
    }
  }
  each([&](std::uint64_t position, std::string_view name) {
    for (auto [found, end] = wanted.equal_range(position); found != end; ++found)
      *found->second = name;
  });
  const auto each_name = [names = *this, first](const WholeVectors::TakeName& take) {
    names.each(
        [&](std::uint64_t position, std::string_view name) { take(first + position, name); });
  };
  for (Eigenpairs* const list : lists) {
    if (list->vectors)
      list->vectors = std::make_shared<WholeVectors>(list->vectors->with_names(each_name));
  }
}

}  // namespace weir
