#include <algorithm>
#include <cstring>

#include <nlohmann/json.hpp>

#include <weir/engine/error.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/io/formats/weir_stream.hpp>

namespace weir {
namespace {

using nlohmann::json;
using weir_stream::Marker;

// Negative levels leave out entropy coding, which gains little on binary numbers and would take
// most of a reader's time.
constexpr int level = -1;

template <typename T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::string marked_frame(Marker::Tag tag, std::uint64_t count, std::string_view content) {
  thread_local FrameCompressor compressor{level};
  std::string frame;
  if (tag != Marker::end) compressor.append_frame(content, frame);
  std::string marked;
  append(
      marked,
      Marker{.tag = tag, .frame_bytes = static_cast<std::uint32_t>(frame.size()), .count = count});
  return marked + frame;
}

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string describe(const Schema& schema) {
  if (schema.layout == Layout::sparse_rows || schema.named) {
    throw InputError{"a weir stream holds numbered entries or a table, not sparse rows or names"};
  }
  if (schema.layout == Layout::entries) {
    return dump({{"layout", "entries"},
                 {"symmetry", name_of(schema.symmetry)},
                 {"complex", schema.complex},
                 {"rows", schema.rows},
                 {"columns", schema.width},
                 {"first_id", schema.first_id},
                 {"rounding", schema.rounding},
                 {"bipartite", schema.bipartite}});
  }
  json columns = json::array();
  for (const Column& column : schema.columns) {
    columns.push_back({{"name", column.name},
                       {"categorical", column.categorical},
                       {"origin", column.origin},
                       {"rounding", column.rounding}});
  }
  return dump({{"layout", "table"}, {"columns", columns}});
}

template <typename Stored, typename Field>
void append_column(std::string& bytes, std::span<const Entry> entries, Field Entry::* field) {
  const std::size_t start = bytes.size();
  bytes.resize(start + entries.size() * sizeof(Stored));
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const auto stored = static_cast<Stored>(entries[at].*field);
    std::memcpy(bytes.data() + start + at * sizeof(Stored), &stored, sizeof(Stored));
  }
}

std::string entry_block(const Batch& batch, Share part) {
  const auto entries = std::span{batch.entries}.subspan(part.begin, part.size());
  const bool short_ids =
      std::ranges::all_of(entries, [](const Entry& e) { return (e.row | e.column) >> 32U == 0; });
  const bool ones = std::ranges::all_of(entries, [](const Entry& e) { return e.value == 1; });
  const bool floats = std::ranges::all_of(
      entries, [](const Entry& e) { return static_cast<float>(e.value) == e.value; });
  const char value_bytes = floats ? 4 : 8;
  std::string bytes{short_ids ? char{4} : char{8}, ones ? '\0' : value_bytes};
  for (const auto field : {&Entry::row, &Entry::column}) {
    if (short_ids) {
      append_column<std::uint32_t>(bytes, entries, field);
    } else {
      append_column<std::uint64_t>(bytes, entries, field);
    }
  }
  if (!ones && floats) append_column<float>(bytes, entries, &Entry::value);
  if (!ones && !floats) append_column<double>(bytes, entries, &Entry::value);
  if (batch.schema->complex) {
    for (std::size_t at = part.begin; at < part.end; ++at) append(bytes, batch.imaginary[at]);
  }
  return bytes;
}

std::string table_block(const Batch& batch, Share part) {
  const std::size_t width = batch.schema->columns.size();
  const auto cells = batch.table().subspan(part.begin * width, part.size() * width);
  std::string bytes{reinterpret_cast<const char*>(cells.data()), cells.size_bytes()};
  if (!batch.levels.empty()) bytes += dump(batch.levels);
  return bytes;
}

}  // namespace

void WeirStreamWriter::update(const Batch& batch) {
  if (!schema_) {
    output_.write(marked_frame(Marker::header, weir_stream::version, describe(*batch.schema)));
  } else if (schema_ != batch.schema && describe(*schema_) != describe(*batch.schema)) {
    throw InputError{"its columns or its size differ from the first input's"};
  }
  schema_ = batch.schema;
  const bool table = schema_->layout == Layout::table;
  const std::size_t most =
      table ? std::max<std::size_t>(weir_stream::most_cells / schema_->columns.size(), 1)
            : weir_stream::most_entries;
  std::vector<std::string> blocks((batch.records() + most - 1) / most);
  parallel_for(blocks.size(), [&](std::size_t at) {
    const Share part{batch.records(), at, blocks.size()};
    blocks[at] = marked_frame(Marker::block, part.size(),
                              table ? table_block(batch, part) : entry_block(batch, part));
  });
  for (const std::string& block : blocks) output_.write(block);
  records_ += batch.records();
}

void WeirStreamWriter::finish() { output_.write(marked_frame(Marker::end, records_, {})); }

}  // namespace weir
