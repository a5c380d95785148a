#pragma once

#include <functional>
#include <optional>
#include <string>

#include <weir/operators/pca/components.hpp>

namespace weir {

/// A list of names, one to a line. A file is read again when they are needed, since a long list
/// would not fit the budget. Only one from a pipe is held.
class FeatureNames {
 public:
  explicit FeatureNames(std::string path);

  /// Throws if the list cannot belong to rows of that width, unless that is 0.
  void require_width(std::uint64_t width) const;

  void apply(Components& components) const;

 private:
  void each(const std::function<void(std::uint64_t position, std::string_view name)>& visit) const;

  std::string path_;
  std::shared_ptr<std::string> held_;
  std::uint64_t count_ = 0;
};

}  // namespace weir
