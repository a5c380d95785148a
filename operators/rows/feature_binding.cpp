#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/rows/feature_binding.hpp>

namespace weir {

FeatureBinding::FeatureBinding(std::shared_ptr<const Schema> schema, Numbering& numbering,
                               std::vector<std::string>& names)
    : schema_{std::move(schema)} {
  if (numbering.width > 0 && schema_->width > 0 && numbering.width != schema_->width) {
    throw InputError{fmt::format("it has {} features where the data before it has {}",
                                 schema_->width, numbering.width)};
  }
  const Labels* const labels = schema_->labels.get();
  if (labels != nullptr && !labels->columns.empty() && !names.empty() &&
      !std::ranges::equal(names, labels->columns)) {
    std::unordered_map<std::string_view, std::uint64_t> ids;
    for (const std::string& name : names) ids.emplace(name, numbering.first_id + ids.size());
    for (const std::string& name : labels->columns) {
      const auto found = ids.find(name);
      if (found == ids.end())
        throw InputError{"it has the feature " + quote(name) + ", which the data before it lacks"};
      by_name_.push_back(found->second);
    }
    return;
  }
  offset_ = numbering.offset_from(Numbering::of(*schema_));
  numbering.include(Numbering::of(*schema_), offset_);
  if (labels != nullptr && names.empty()) names = labels->columns;
}

}  // namespace weir
