// Checksums would stop nearly every mutation at the door. So besides loading the bytes as they
// are, this takes them as edits to a sound state, which it then restores and solves.
#include <cstdint>
#include <cstring>
#include <filesystem>

#include <weir/io/state_file.hpp>
#include <weir/operators/any_sketch.hpp>

namespace {

using weir::Snapshot;

std::vector<Snapshot> load_fixtures() {
  std::map<std::string, Snapshot> sorted;
  for (const auto& file : std::filesystem::recursive_directory_iterator{WEIR_FIXTURES}) {
    if (file.path().extension() == ".state")
      sorted[file.path()] = weir::load_state(file.path()).sketch;
  }
  std::vector<Snapshot> fixtures;
  fixtures.reserve(sorted.size());
  for (const auto& named : sorted) fixtures.push_back(named.second);
  return fixtures;
}

struct Edit {
  std::uint8_t part;
  std::uint8_t field;
  std::uint16_t place;
  std::uint64_t value;
};

void apply(const Edit& edit, Snapshot& snapshot) {
  const auto pick = [&](auto& fields) -> auto& {
    return *std::next(fields.begin(), edit.field % std::ssize(fields));
  };
  if (edit.part % 4 < 2) {
    auto& [name, field] = pick(edit.part % 4 == 0 ? snapshot.parameters : snapshot.facts);
    // A state may rightly ask for any amount of memory.
    if (auto* const count = std::get_if<std::uint64_t>(&field);
        count != nullptr && name != "memory")
      *count = edit.value;
    if (auto* const number = std::get_if<double>(&field))
      std::memcpy(number, &edit.value, sizeof(double));
    if (auto* const names = std::get_if<std::vector<std::string>>(&field))
      names->resize(edit.place % 4, std::to_string(edit.value % 4));
    return;
  }
  auto& [name, array] = pick(snapshot.arrays);
  std::vector<std::byte> bytes(array.bytes.begin(), array.bytes.end());
  if (edit.part % 4 == 2) {
    bytes.resize(edit.place);
  } else if (bytes.size() >= sizeof(edit.value)) {
    std::memcpy(&bytes[edit.place % (bytes.size() - sizeof(edit.value) + 1)], &edit.value,
                sizeof(edit.value));
  }
  snapshot.own(name, std::move(bytes));
}

template <typename Action>
void allow_refusal(const Action& action) {
  try {
    action();
  } catch (const weir::Error&) {  // A refusal is a right outcome.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<Snapshot> fixtures = load_fixtures();
  if (size == 0) return 0;
  allow_refusal([&] { weir::decode_state({reinterpret_cast<const char*>(data), size}); });

  const Snapshot& sound = fixtures[data[0] % fixtures.size()];
  Snapshot snapshot = sound;
  for (std::size_t at = 1, count = 0; at + sizeof(Edit) <= size && count < 4;
       at += sizeof(Edit), ++count) {
    Edit edit{};
    std::memcpy(&edit, data + at, sizeof(Edit));
    apply(edit, snapshot);
  }
  allow_refusal([&] {
    weir::AnySketch sketch = weir::restore_sketch(snapshot);
    if (data[0] >= 128) sketch_of(sketch).merge(sound);
    if (const auto* const matrix = std::get_if<weir::EigenSketch>(&sketch)) top_eigenpairs(*matrix);
    if (const auto* const sides = std::get_if<weir::SvdSketch>(&sketch)) top_triplets(*sides);
    if (const auto* const rows = std::get_if<weir::PcaSketch>(&sketch)) principal_components(*rows);
    if (const auto* const problem = std::get_if<weir::RegressionSketch>(&sketch))
      least_squares(*problem);
  });
  return 0;
}
