#include <algorithm>
#include <charconv>
#include <filesystem>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/bytes/descriptor.hpp>
#include <weir/io/columnar/folder.hpp>
#include <weir/io/columnar/form.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view missing_key = "__HIVE_DEFAULT_PARTITION__";
// Only a link that leads back up makes a folder so deep.
constexpr int deepest_level = 32;

/// "_SUCCESS", "_temporary" or ".part-0.crc", but not "_id=1".
bool is_bookkeeping(const std::string& name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == npos) ||
         name.ends_with(".crc") || name.ends_with("_$folder$");
}

/// These keep files whose rows have been deleted or replaced, and only their log tells which.
void refuse_logged_table(const std::string& name) {
  std::string_view format;
  if (name == "_delta_log") format = "a Delta Lake";
  if (name == ".hoodie") format = "a Hudi";
  if (name.ends_with(".metadata.json")) format = "an Iceberg";
  if (format.empty()) return;
  throw InputError{fmt::format(
      "it holds {} table, whose files may have deleted rows; export it as plain Parquet", format)};
}

/// Hive gives its files no ending.
bool is_columnar_file(const fs::path& path) {
  if (has_columnar_name(path.native())) return true;
  const Descriptor file{Descriptor::open(path)};
  if (!file.regular() || file.size() < columnar_signature_bytes) return false;
  std::string start(columnar_signature_bytes, '\0');
  file.fetch(0, start);
  return columnar_form(start).has_value();
}

std::string url_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escaped =
        text.size() >= 3 && text.front() == '%' &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

std::optional<PartitionKey> key_in(std::string_view name) {
  const std::size_t sign = name.find('=');
  if (sign == npos || sign == 0) return std::nullopt;
  PartitionKey key{url_decoded(name.substr(0, sign)), url_decoded(name.substr(sign + 1))};
  if (key.value == missing_key || key.value->empty()) key.value.reset();
  return key;
}

void walk(const fs::path& folder, const std::vector<PartitionKey>& keys, int depth,
          TableFolder& found) {
  if (depth > deepest_level) throw InputError{"its links lead in a circle"};
  std::vector<fs::directory_entry> entries{fs::directory_iterator{folder}, {}};
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    refuse_logged_table(name);
    if (is_bookkeeping(name)) continue;
    if (entry.is_directory()) {
      std::vector<PartitionKey> below = keys;
      if (const auto key = key_in(name)) below.push_back(*key);
      walk(entry.path(), below, depth + 1, found);
    } else if (is_columnar_file(entry.path())) {
      found.files.push_back({entry.path(), true, keys});
    } else {
      found.others.push_back(entry.path());
    }
  }
}

PartitionKey::Type type_of(const std::string& value) {
  std::int64_t number = 0;
  std::from_chars(value.data(), value.data() + value.size(), number);
  // As an id, 007 has to keep its zeros.
  if (std::to_string(number) == value) return PartitionKey::Type::integer;
  return may_be_value(value) ? PartitionKey::Type::value : PartitionKey::Type::level;
}

void type_keys(std::vector<InputPath>& files) {
  const InputPath& first = files.front();
  std::vector<PartitionKey::Type> types(first.keys.size(), PartitionKey::Type::integer);
  for (const InputPath& file : files) {
    if (!std::ranges::equal(file.keys, first.keys, {}, &PartitionKey::name, &PartitionKey::name)) {
      throw InputError{
          fmt::format("{} and {} do not have the same partition keys", first.path, file.path)};
    }
    for (std::size_t at = 0; at < types.size(); ++at) {
      const std::optional<std::string>& value = file.keys[at].value;
      if (value) types[at] = std::max(types[at], type_of(*value));
    }
  }
  for (InputPath& file : files) {
    for (std::size_t at = 0; at < types.size(); ++at) file.keys[at].type = types[at];
  }
}

}  // namespace

TableFolder list_table_folder(const std::string& path) {
  TableFolder found;
  try {
    walk(path, {}, 0, found);
  } catch (const fs::filesystem_error& error) {
    throw IoError{
        fmt::format("cannot list {}: {}", error.path1().string(), error.code().message())};
  }
  if (!found.files.empty()) type_keys(found.files);
  return found;
}

}  // namespace weir
