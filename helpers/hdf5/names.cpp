#include "names.hpp"

#include <algorithm>
#include <memory>

#include <common/watchdog.hpp>
#include <fmt/format.h>

#include "filters.hpp"
#include "string_buffer.hpp"

namespace weir::hdf5 {
namespace {

constexpr std::size_t most_names_at_once = 4096;
constexpr std::size_t most_name_bytes_at_once = 256_KiB;
constexpr std::string_view missing_name = "NA";

/// Some elements of a list.
struct Selection {
  hsize_t first = 0;
  hsize_t count = 0;
  std::vector<hsize_t> positions{};  ///< If set, these in place of a range.

  void read(const Node& list, hid_t type, void* to) const {
    const Handle file = list.space();
    if (positions.empty()) {
      checked(H5Sselect_hyperslab(file, H5S_SELECT_SET, &first, nullptr, &count, nullptr),
              list.path());
    } else {
      checked(H5Sselect_elements(file, H5S_SELECT_SET, count, positions.data()), list.path());
    }
    const Handle memory{H5Screate_simple(1, &count, nullptr), list.path()};
    checked(H5Dread(list.id(), type, memory, file, H5P_DEFAULT, to), list.path());
  }
};

std::vector<std::int64_t> read_integers(const Node& list, const Selection& selection) {
  std::vector<std::int64_t> numbers(selection.count);
  selection.read(list, H5T_NATIVE_INT64, numbers.data());
  return numbers;
}

/// Of a list of records, as AnnData wrote its data frames before 0.7, it reads the first field.
std::vector<std::string> read_texts(const Node& list, const Selection& selection) {
  const std::string& what = list.path();
  const Handle stored = list.type();
  const bool records = H5Tget_class(stored) == H5T_COMPOUND;
  const Handle field = records ? Handle{H5Tget_member_type(stored, 0), what} : stored;
  const auto read_as = [&](hid_t type, void* to) {
    if (!records) {
      selection.read(list, type, to);
      return;
    }
    const std::unique_ptr<char, decltype(&H5free_memory)> name{H5Tget_member_name(stored, 0),
                                                               H5free_memory};
    const Handle record{H5Tcreate(H5T_COMPOUND, H5Tget_size(type)), what};
    checked(H5Tinsert(record, name.get(), 0, type), what);
    selection.read(list, record, to);
  };

  std::vector<std::string> texts;
  texts.reserve(selection.count);
  if (H5Tget_class(field) == H5T_INTEGER) {
    std::vector<std::int64_t> numbers(selection.count);
    read_as(H5T_NATIVE_INT64, numbers.data());
    for (const std::int64_t number : numbers) texts.push_back(std::to_string(number));
    return texts;
  }
  StringBuffer buffer{field, selection.count, what};
  read_as(buffer.type(), buffer.data());
  for (std::size_t at = 0; at < selection.count; ++at) texts.push_back(buffer.at(at));
  return texts;
}

}  // namespace

Names::Names(const Node& column) : path_{column.path()}, values_{column} {
  if (column.has("codes")) {
    codes_ = column.member("codes");
    values_ = column.member("categories");
  } else if (!column.is_group() && column.has_attribute("categories")) {  // AnnData 0.7
    codes_ = column;
    values_ = column.referred_by("categories");
  }
  if (values_.is_group()) {
    mask_ = values_.member("mask");
    values_ = values_.member("values");
    if (mask_->length() != values_.length())
      damaged(fmt::format("{} and {} differ in length", mask_->path(), values_.path()));
  }
}

Names Names::index_of(const Node& frame) {
  if (!frame.is_group()) return Names{frame};
  const std::optional<std::string> name = frame.text_attribute("_index");
  if (!name) damaged(frame.path() + " does not say which column is its index");
  return Names{frame.member(*name)};
}

std::vector<std::string> Names::read(hsize_t first, hsize_t count) const {
  Selection selection{first, count};
  std::vector<std::int64_t> codes;
  if (codes_) {
    codes = read_integers(*codes_, selection);
    const hsize_t categories = values_.length();
    for (const std::int64_t code : codes) {
      if (code == -1) continue;
      if (static_cast<hsize_t>(code) >= categories)
        damaged(fmt::format("{} has the code {} for {} categories", path_, code, categories));
      selection.positions.push_back(static_cast<hsize_t>(code));
    }
    selection.count = selection.positions.size();
  }

  std::vector<std::string> found;
  if (selection.count > 0) found = read_texts(values_, selection);
  if (selection.count > 0 && mask_) {
    const std::vector<std::int64_t> missing = read_integers(*mask_, selection);
    for (std::size_t at = 0; at < found.size(); ++at) {
      if (missing[at] != 0) found[at] = missing_name;
    }
  }
  if (!codes_) return found;

  std::vector<std::string> names(count, std::string{missing_name});
  auto next = found.begin();
  for (std::size_t at = 0; at < count; ++at) {
    if (codes[at] != -1) names[at] = std::move(*next++);
  }
  return names;
}

void Names::each(helper::Channel& channel,
                 const std::function<void(std::string_view)>& take) const {
  for (const std::optional<Node>& list : {std::optional{values_}, mask_, codes_}) {
    if (!list) continue;
    // The library holds a chunk both before and after its filters.
    const std::size_t copies = Pipeline{*list}.empty() ? 1 : 2;
    channel.claim(copies * list->chunk_bytes(), "reading the chunks of " + list->path());
  }
  const std::size_t stored_bytes = std::max<std::size_t>(H5Tget_size(values_.type()), 1);
  const hsize_t step =
      std::clamp<std::size_t>(most_name_bytes_at_once / stored_bytes, 1, most_names_at_once);
  const hsize_t count = size();
  for (hsize_t first = 0; first < count; first += step) {
    for (const std::string& name : read(first, std::min(step, count - first))) take(name);
    helper::heartbeat();
  }
}

}  // namespace weir::hdf5
