#pragma once

#include <functional>
#include <string_view>

#include <common/channel.hpp>

#include "node.hpp"

namespace weir::hdf5 {

/// A column of names: plain, nullable or categorical, or the first field of a list of records.
class Names {
 public:
  explicit Names(const Node& column);

  /// The index of one of AnnData's data frames.
  static Names index_of(const Node& frame);

  [[nodiscard]] std::uint64_t size() const { return (codes_ ? *codes_ : values_).length(); }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Goes through them in order, holding a few at a time. A missing name is "NA".
  void each(helper::Channel& channel, const std::function<void(std::string_view)>& take) const;

 private:
  [[nodiscard]] std::vector<std::string> read(hsize_t first, hsize_t count) const;

  std::string path_;
  Node values_;
  std::optional<Node> mask_;   // True where a value is missing.
  std::optional<Node> codes_;  // Positions in the values, or -1 for a missing one.
};

}  // namespace weir::hdf5
