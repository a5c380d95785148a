#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/io/ledger.hpp>

namespace weir {

/// A column that a folder such as year=2024 gives to the files below it.
struct PartitionKey {
  /// It goes by all values that the key has.
  enum class Type : std::uint8_t { integer, value, level };

  std::string name;
  std::optional<std::string> value;
  Type type = Type::level;
};

/// An input as it was named, or one file of a folder of Parquet or Arrow files.
struct InputPath {
  std::string path;
  bool in_folder = false;
  std::vector<PartitionKey> keys{};
};

/// The inputs with each such folder replaced by its files, in the order of their names. It throws
/// if new files seem to have replaced some that were read `earlier`.
std::vector<InputPath> list_inputs(const std::vector<std::string>& inputs,
                                   const std::function<void(const std::string&)>& notice,
                                   const std::vector<InputRecord>& earlier = {});

}  // namespace weir
