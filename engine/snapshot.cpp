#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/snapshot.hpp>

namespace weir {

std::string to_string(const Snapshot::Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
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
