#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/snapshot.hpp>

namespace weir {

std::string to_string(const Snapshot::Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

void Snapshot::Array::each_piece(const TakePiece& take) const {
  if (in_file) {
    in_file->read(take);
  } else if (!bytes.empty()) {
    take(bytes);
  }
}

std::span<const std::byte> Snapshot::Array::whole() const {
  if (!in_file) return bytes;
  const auto loaded = std::make_shared<Buffer<std::byte>>();
  loaded->reserve(in_file->size);
  in_file->read([&](std::span<const std::byte> piece) {
    loaded->insert(loaded->end(), piece.begin(), piece.end());
  });
  owner = loaded;
  in_file.reset();
  return bytes = *loaded;
}

const Snapshot::Array& Snapshot::stored_array(const std::string& name) const {
  expect(arrays.contains(name), name);
  return arrays.at(name);
}

void Snapshot::expect(bool sound, std::string_view name) {
  if (!sound) throw InputError{fmt::format("the state's field '{}' is missing or damaged", name)};
}

void Snapshot::require_match(const Snapshot& other) const {
  if (kind != other.kind) {
    throw InputError{fmt::format("the states differ in kind: {} against {}", kind, other.kind)};
  }
  for (const auto& [name, value] : parameters) {
    const auto found = other.parameters.find(name);
    expect(found != other.parameters.end(), name);
    if (found->second != value) {
      throw InputError{fmt::format("the states differ in {}: {} against {}", name, to_string(value),
                                   to_string(found->second))};
    }
  }
}

}  // namespace weir
