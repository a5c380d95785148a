#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/choices.hpp>
#include <weir/engine/chunk.hpp>
#include <weir/engine/error.hpp>

namespace weir {

/// The state format that this release writes.
inline constexpr std::uint32_t state_version = 5;

/// The state of a sketch as plain data: the one form for files, merging, MPI and pickling.
///
/// Large arrays may be views of the sketch that they came from, valid until its next update.
struct Snapshot {
  using Value = std::variant<std::uint64_t, double, std::string, std::vector<std::string>>;

  struct Array {
    using TakePiece = std::function<void(std::span<const std::byte>)>;

    /// A large array of a loaded state stays in its file until array() asks for it.
    struct InFile {
      std::size_t size;
      std::function<void(const TakePiece&)> read;
    };

    mutable std::span<const std::byte> bytes;
    mutable std::shared_ptr<const void> owner;  ///< Null for a view.
    mutable std::optional<InFile> in_file{};

    [[nodiscard]] std::size_t size() const { return in_file ? in_file->size : bytes.size(); }

    /// All pieces but the last have a size that is a power of two.
    void each_piece(const TakePiece& take) const;
    [[nodiscard]] std::span<const std::byte> whole() const;
  };

  std::string kind;
  /// What the sketch was made with. Only snapshots that agree on all of these merge.
  std::map<std::string, Value> parameters{};
  /// Counts, names and other small facts about the data.
  std::map<std::string, Value> facts{};
  std::map<std::string, Array> arrays{};

  /// Data that only ever grows at its end, and need not fit in memory.
  struct Log {
    std::vector<Chunk> segments;
    /// Logs that share one agree as far as the shorter goes.
    std::shared_ptr<const void> identity;
  };
  Log log{};

  /// The format that the fields follow.
  std::uint32_t version = state_version;

  /// Records that belong to the data but are in no sum yet: the last line of a file that may still
  /// be being written. A pass that reads on in that file leaves it out.
  std::vector<std::shared_ptr<const Batch>> pending{};

  template <typename T>
  void view(const std::string& name, std::span<const T> values) {
    arrays[name] = {std::as_bytes(values), nullptr};
  }

  template <typename Container>
  void own(const std::string& name, Container values) {
    auto owner = std::make_shared<const Container>(std::move(values));
    const std::span whole{owner->data(), static_cast<std::size_t>(owner->size())};
    arrays[name] = {std::as_bytes(whole), std::move(owner)};
  }

  // The readers below throw an InputError for a field that is absent or has the wrong shape.

  template <typename T = std::uint64_t>
  [[nodiscard]] const T& parameter(const std::string& name) const {
    return field<T>(parameters, name);
  }

  /// A parameter that holds the word for an enumerator.
  template <typename Enum>
  [[nodiscard]] Enum choice(const std::string& name) const {
    const auto known = choices(Enum{});
    expect(std::ranges::count(known, parameter<std::string>(name)) == 1, name);
    return parse_choice<Enum>(parameter<std::string>(name));
  }

  template <typename T = std::uint64_t>
  [[nodiscard]] const T& fact(const std::string& name) const {
    return field<T>(facts, name);
  }

  [[nodiscard]] const Array& stored_array(const std::string& name) const;

  template <typename T = double>
  [[nodiscard]] std::span<const T> array(const std::string& name,
                                         std::size_t size = std::dynamic_extent) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::span<const std::byte> bytes = stored_array(name).whole();
    expect(bytes.size() % sizeof(T) == 0, name);
    expect(size == std::dynamic_extent || bytes.size() / sizeof(T) == size, name);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// Throws an InputError that names `name` as damaged unless `sound`.
  static void expect(bool sound, std::string_view name);

  /// Throws an InputError that names the first parameter in which the two differ.
  void require_match(const Snapshot& other) const;

 private:
  template <typename T>
  static const T& field(const std::map<std::string, Value>& fields, const std::string& name) {
    const auto found = fields.find(name);
    expect(found != fields.end() && std::holds_alternative<T>(found->second), name);
    return std::get<T>(found->second);
  }
};

std::string to_string(const Snapshot::Value& value);

}  // namespace weir
