#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/key_index.hpp>

namespace weir {

/// The names of the vertices that are kept, by key.
class NameStore {
 public:
  /// An empty name is not stored.
  void add(std::uint64_t key, std::string_view name) {
    if (name.empty() || index_.insert(key) < ends_.size()) return;
    text_ += name;
    ends_.push_back(text_.size());
  }

  [[nodiscard]] std::string_view find(std::uint64_t key) const {
    const std::uint32_t at = index_.find(key);
    if (at == KeyIndex::absent) return {};
    const std::size_t begin = at == 0 ? 0 : ends_[at - 1];
    return std::string_view{text_}.substr(begin, ends_[at] - begin);
  }

  [[nodiscard]] const std::vector<std::uint64_t>& keys() const { return index_.keys(); }

  /// With room for its arrays to double.
  [[nodiscard]] std::size_t bytes() const {
    return 2 * text_.size() + (KeyIndex::bytes_per_key + 16) * ends_.size();
  }

  /// Forgets every name but those of these entries' rows and columns.
  void keep_only(std::span<const Entry> entries) {
    if (ends_.empty()) return;
    NameStore kept;
    for (const Entry& entry : entries) {
      for (const std::uint64_t key : {entry.row, entry.column}) kept.add(key, find(key));
    }
    *this = std::move(kept);
  }

  void save(Snapshot& snapshot) const {
    snapshot.view<std::uint64_t>("name keys", index_.keys());
    snapshot.view<std::uint64_t>("name ends", ends_);
    snapshot.view<char>("name text", text_);
  }

  static NameStore load(const Snapshot& snapshot) {
    const auto keys = snapshot.array<std::uint64_t>("name keys");
    const auto ends = snapshot.array<std::uint64_t>("name ends", keys.size());
    const auto text = snapshot.array<char>("name text");
    NameStore store;
    for (std::size_t at = 0, begin = 0; at < keys.size(); begin = ends[at++]) {
      Snapshot::expect(begin <= ends[at] && ends[at] <= text.size(), "name ends");
      store.add(keys[at], {text.data() + begin, ends[at] - begin});
    }
    return store;
  }

 private:
  KeyIndex index_;
  std::vector<std::uint64_t> ends_;
  std::string text_;
};

}  // namespace weir
