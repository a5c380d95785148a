#include <cstring>
#include <stdexcept>

#include <weir/io/columnar/column_block.hpp>
#include <weir/io/columnar/messages.hpp>

namespace weir {
namespace {

const char* take_front(std::string_view& bytes, std::size_t size) {
  return std::exchange(bytes, bytes.substr(size)).data();
}

template <typename Head>
Head take_head(std::string_view& bytes) {
  Head head;
  std::memcpy(&head, take_front(bytes, sizeof(head)), sizeof(head));
  return head;
}

}  // namespace

ArrowColumn key_column(const PartitionKey& key) {
  ArrowSchema values{.format = key.type == PartitionKey::Type::integer ? "l" : "U"};
  ArrowColumn column{{.format = "c", .name = key.name.c_str(), .dictionary = &values}};
  column.categorical = key.type == PartitionKey::Type::level;
  return column;
}

void ColumnBlock::Array::point_to(std::int64_t length, std::int64_t nulls) {
  array = {.length = length,
           .null_count = nulls,
           .n_buffers = std::ssize(buffers),
           .buffers = buffers.data()};
}

ColumnBlock::ColumnBlock(HeldBytes held, const ColumnPlaces& places)
    : held_{std::move(held)}, columns_(places.count), key_values_(places.keys.size()) {
  if (!held_.bytes.empty()) take_columns(places.sent);
  if (!places.keys.empty()) zeros_.resize(rows());
  const std::size_t first_key = places.count - places.keys.size();
  for (std::size_t at = 0; at < places.keys.size(); ++at)
    take_key(places.keys[at], key_values_[at], columns_[first_key + at]);
  children_.reserve(columns_.size());
  for (Array& column : columns_) children_.push_back(&column.array);
  batch_.n_children = std::ssize(children_);
  batch_.children = children_.data();
}

void ColumnBlock::take_columns(std::span<const std::size_t> sent) {
  std::string_view heads = held_.bytes;
  const auto block = take_head<columnar::BlockHead>(heads);
  first_row = block.first_row;
  batch_.length = static_cast<std::int64_t>(block.rows);
  std::string_view buffers = heads.substr(sent.size() * sizeof(columnar::ColumnHead));
  for (const std::size_t place : sent) {
    const auto head = take_head<columnar::ColumnHead>(heads);
    Array& column = columns_[place];
    for (std::size_t at = 0; at < column.buffers.size(); ++at)
      column.buffers[at] = take_front(buffers, head.buffer_bytes[at]);
    if (head.shared_offset != 0) column.buffers[1] = held_.shared.substr(head.shared_offset).data();
    column.point_to(batch_.length, static_cast<std::int64_t>(head.nulls));
  }
}

void ColumnBlock::take_key(const PartitionKey& key, KeyValue& value, Array& column) {
  value.text = key.value.value_or("0");
  value.numbers = {0, std::ssize(value.text)};
  if (key.type == PartitionKey::Type::integer) value.numbers.front() = std::stoll(value.text);
  value.dictionary.buffers = {nullptr, value.numbers.data(), value.text.data()};
  value.dictionary.point_to(1, 0);
  column.buffers = {zeros_.data(), zeros_.data(), nullptr};
  column.point_to(batch_.length, key.value ? 0 : batch_.length);
  column.array.dictionary = &value.dictionary.array;
}

}  // namespace weir
