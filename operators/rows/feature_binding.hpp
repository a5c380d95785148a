#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/operators/rows/numbering.hpp>

namespace weir {

/// How the ids of one schema's sparse rows become those of the features that are known: by name if
/// both have names, and otherwise by position. It never changes, so any thread may use it.
class FeatureBinding {
 public:
  /// Throws an InputError if the features differ. `numbering` and `names` learn what the schema
  /// says of them.
  FeatureBinding(std::shared_ptr<const Schema> schema, Numbering& numbering,
                 std::vector<std::string>& names);

  [[nodiscard]] const Schema& schema() const { return *schema_; }
  [[nodiscard]] bool keeps_ids() const { return offset_ == 0 && by_name_.empty(); }

  [[nodiscard]] std::uint64_t id_of(std::uint64_t column) const {
    return by_name_.empty() ? column + offset_ : by_name_.at(column - schema_->first_id);
  }

 private:
  std::shared_ptr<const Schema> schema_;
  std::uint64_t offset_ = 0;
  std::vector<std::uint64_t> by_name_;
};

}  // namespace weir
