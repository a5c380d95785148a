#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "handle.hpp"

namespace weir::hdf5 {

/// A group or a dataset.
class Node {
 public:
  /// The root group.
  static Node open_file(const std::string& path);

  [[nodiscard]] hid_t id() const { return handle_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_group() const { return H5Iget_type(handle_) == H5I_GROUP; }

  /// `name` is a single step. A dataset has no members.
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] Node member(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> member_names() const;

  [[nodiscard]] bool has_attribute(const char* name) const;
  [[nodiscard]] std::optional<std::string> text_attribute(const char* name) const;
  [[nodiscard]] std::array<std::int64_t, 2> pair_attribute(const char* name) const;
  /// The dataset that an attribute refers to.
  [[nodiscard]] Node referred_by(const char* name) const;

  // For datasets.
  [[nodiscard]] Handle type() const;
  [[nodiscard]] Handle space() const;
  [[nodiscard]] Handle creation() const;
  [[nodiscard]] std::vector<hsize_t> shape() const;
  /// Throws unless it has one dimension.
  [[nodiscard]] hsize_t length() const;
  /// Empty unless it is stored in chunks.
  [[nodiscard]] std::vector<hsize_t> chunk_shape() const;
  /// The memory for one chunk.
  [[nodiscard]] std::size_t chunk_bytes() const;

 private:
  Node(const Handle& handle, std::string path);

  void require_dataset() const;
  [[nodiscard]] Handle attribute(const char* name, hssize_t count) const;

  Handle handle_;
  std::string path_;
};

}  // namespace weir::hdf5
