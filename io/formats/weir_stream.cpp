#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <zstd.h>

#include <weir/io/formats/format.hpp>
#include <weir/io/formats/weir_stream.hpp>

namespace weir {
namespace {

using nlohmann::json;
using weir_stream::Marker;

[[noreturn]] void damaged(std::string_view cause) {
  throw InputError{fmt::format("the weir stream is damaged: {}", cause)};
}

template <typename T>
T fetch(const char* from) {
  T value{};
  std::memcpy(&value, from, sizeof(T));
  return value;
}

bool sound(const Marker& marker) {
  return marker.magic == weir_stream::skippable_magic && marker.size == 16;
}

/// The content of the frame that follows the marker at the front of `bytes`.
Buffer<char> unpack(std::string_view bytes, std::size_t most) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx};
  const std::string_view frame =
      bytes.substr(sizeof(Marker), fetch<Marker>(bytes.data()).frame_bytes);
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > most)
    damaged("a frame does not state its size, or is too large for the memory budget");
  Buffer<char> content(size);
  const std::size_t status =
      ZSTD_decompressDCtx(context.get(), content.data(), size, frame.data(), frame.size());
  if (ZSTD_isError(status) != 0) damaged(ZSTD_getErrorName(status));
  return content;
}

Schema read_schema(const json& header) {
  Schema schema;
  if (header.at("layout") == "table") {
    schema.layout = Layout::table;
    for (const json& column : header.at("columns")) {
      schema.columns.push_back({column.at("name"), column.value("categorical", false),
                                column.value("origin", 0.0), column.value("rounding", 0.0)});
    }
    if (schema.columns.empty()) damaged("the table has no columns");
    return schema;
  }
  const auto symmetries = choices(Symmetry{});
  const auto* const symmetry =
      std::ranges::find(symmetries, header.at("symmetry").get<std::string>());
  if (header.at("layout") != "entries" || symmetry == symmetries.end())
    damaged("an unknown layout or symmetry");
  schema.symmetry = static_cast<Symmetry>(symmetry - symmetries.begin());
  schema.complex = header.value("complex", false);
  schema.rounding = header.value("rounding", 0.0);
  schema.bipartite = header.value("bipartite", false);
  schema.rows = header.value("rows", std::uint64_t{0});
  schema.width = header.value("columns", std::uint64_t{0});
  schema.first_id = header.value("first_id", std::uint64_t{0});
  return schema;
}

template <typename Stored, typename Field>
void load_column(const char*& from, std::span<Entry> entries, Field Entry::* field) {
  for (std::size_t at = 0; at < entries.size(); ++at)
    entries[at].*field = fetch<Stored>(from + at * sizeof(Stored));
  from += entries.size() * sizeof(Stored);
}

/// One block to a parcel, so that blocks decompress in parallel.
class WeirStream final : public Format {
 public:
  explicit WeirStream(Window& window) : most_bytes_{window.allowance()->plan.longest_record} {
    text = false;
    divisible = false;
    if (!window.require(sizeof(Marker)) || !is_weir_stream(window.text()))
      damaged("it has no header");
    const auto marker = fetch<Marker>(window.text().data());
    if (marker.count != weir_stream::version) {
      throw InputError{
          fmt::format("it is a weir stream of version {}; upgrade weir", marker.count)};
    }
    const std::size_t size = sizeof(Marker) + marker.frame_bytes;
    if (size > most_bytes_ || !window.require(size)) damaged("the header is cut short or too long");
    try {
      *schema = read_schema(json::parse(unpack(window.text(), most_bytes_)));
    } catch (const json::exception&) {
      damaged("the header is not the expected JSON");
    }
    window.skip(size);
  }

  [[nodiscard]] std::size_t stretch(std::size_t /*chunk*/) const override {
    return usual_bytes_ + sizeof(Marker);
  }

  [[nodiscard]] std::size_t weight(std::size_t bytes) const override { return bytes / 4; }

  [[nodiscard]] std::size_t cut(std::string_view bytes) const override {
    if (bytes.size() < sizeof(Marker)) return 0;
    const auto marker = fetch<Marker>(bytes.data());
    const std::size_t size = sizeof(Marker) + (sound(marker) ? marker.frame_bytes : 0);
    if (size > bytes.size()) return 0;
    usual_bytes_ = size + size / 16;
    return size;
  }

  void parse(std::string_view bytes, std::size_t limit, Batch& batch, Extent& done) const override {
    done = {};
    if (bytes.empty() || limit != no_limit) return;  // A block has no place to stop within it.
    const auto marker = fetch<Marker>(bytes.data());
    if (!sound(marker)) damaged("a marker is missing");
    if (marker.tag == Marker::end) {
      declared_ = marker.count;
      return;  // It does not count as read, so that a resumed pass sees it again.
    }
    if (marker.tag != Marker::block) damaged("an unknown marker");
    const Buffer<char> content = unpack(bytes, most_bytes_);
    const std::string_view view{content.data(), content.size()};
    if (schema->layout == Layout::table) {
      load_table(view, marker.count, batch);
    } else {
      load_entries(view, marker.count, batch);
    }
    done.bytes = bytes.size();
  }

  void finish(Batch& /*batch*/, const Tally& total) override {
    if (declared_ == no_limit)
      throw InputError{"the weir stream is truncated: it has no end marker"};
    if (declared_ != total.records) {
      damaged(fmt::format("it has {} records where its end marker declares {}", total.records,
                          declared_.load()));
    }
  }

 private:
  void load_entries(std::string_view content, std::uint64_t count, Batch& batch) const {
    if (content.size() < 2 || count > weir_stream::most_entries)
      damaged("a block has a wrong size");
    const std::size_t id_bytes = static_cast<unsigned char>(content[0]);
    const std::size_t value_bytes = static_cast<unsigned char>(content[1]);
    if ((id_bytes != 4 && id_bytes != 8) || value_bytes % 4 != 0 || value_bytes > 8 ||
        content.size() != 2 + count * (2 * id_bytes + value_bytes + (schema->complex ? 8 : 0))) {
      damaged("a block has a wrong size");
    }
    batch.entries.resize(count);
    const std::span<Entry> entries = batch.entries;
    const char* from = content.data() + 2;
    for (const auto field : {&Entry::row, &Entry::column}) {
      if (id_bytes == 4) {
        load_column<std::uint32_t>(from, entries, field);
      } else {
        load_column<std::uint64_t>(from, entries, field);
      }
    }
    if (value_bytes == 4) load_column<float>(from, entries, &Entry::value);
    if (value_bytes == 8) load_column<double>(from, entries, &Entry::value);
    if (schema->complex) {
      for (std::size_t at = 0; at < count; ++at)
        batch.imaginary.push_back(fetch<double>(from + 8 * at));
    }

    const std::uint64_t first = schema->first_id;
    bool good =
        std::ranges::all_of(batch.imaginary, [](double value) { return std::isfinite(value); });
    for (Entry& entry : entries) {
      if (value_bytes == 0) entry.value = 1;
      // An undeclared size wraps round to the largest id.
      good &= std::isfinite(entry.value) && entry.row - first <= schema->rows - 1 &&
              entry.column - first <= schema->width - 1;
    }
    if (!good) damaged("an id is out of range, or a value is not finite");
  }

  void load_table(std::string_view content, std::uint64_t rows, Batch& batch) const {
    const std::size_t width = schema->columns.size();
    if (rows > content.size() / sizeof(double) / width) damaged("a block has a wrong size");
    batch.values.resize(rows * width);
    std::copy_n(content.data(), rows * width * sizeof(double),
                reinterpret_cast<char*>(batch.values.data()));
    content.remove_prefix(rows * width * sizeof(double));
    try {
      if (!content.empty()) batch.levels = json::parse(content).get<decltype(batch.levels)>();
    } catch (const json::exception&) {
      damaged("a block's levels are not the expected JSON");
    }
    batch.levels.resize(width);
    for (std::size_t column = 0; column < width; ++column) {
      const auto levels = static_cast<double>(batch.levels[column].size());
      if (schema->columns[column].categorical) {
        for (std::size_t row = 0; row < rows; ++row) {
          const double code = batch.values[row * width + column];
          if (code < 0 || code >= levels) damaged("a level is out of range");
        }
      }
    }
  }

  std::size_t most_bytes_;
  mutable std::size_t usual_bytes_ = 64_KiB;  // Used by the reader's thread alone.
  mutable std::atomic<std::uint64_t> declared_ = no_limit;
};

}  // namespace

bool is_weir_stream(std::string_view head) {
  return head.starts_with(std::string_view{"\x57\x2a\x4d\x18\x10\0\0\0WEIR", 12});
}

std::unique_ptr<Format> open_weir_stream(Opening& opening) {
  return std::make_unique<WeirStream>(opening.window);
}

}  // namespace weir
