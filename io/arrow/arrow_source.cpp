#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/engine/slices.hpp>
#include <weir/io/arrow/arrow_records.hpp>

namespace weir {
namespace {

/// An empty one of Arrow's structs, which is released with the last pointer to it.
template <typename Struct>
std::shared_ptr<Struct> make_released() {
  return {new Struct{}, [](Struct* held) {
            if (held->release != nullptr) held->release(held);
            delete held;
          }};
}

/// Metadata is a count of pairs, and then each key and each value after its length.
std::string_view metadata_value(const char* metadata, std::string_view key) {
  const auto take_number = [&] {
    std::int32_t number = 0;
    std::memcpy(&number, std::exchange(metadata, metadata + sizeof(number)), sizeof(number));
    return static_cast<std::size_t>(number);
  };
  const auto take_text = [&] {
    const std::size_t size = take_number();
    return std::string_view{std::exchange(metadata, metadata + size), size};
  };
  for (std::size_t left = metadata != nullptr ? take_number() : 0; left > 0; --left) {
    const bool wanted = take_text() == key;
    if (const std::string_view value = take_text(); wanted) return value;
  }
  return {};
}

class ArrowReader {
 public:
  ArrowReader(ArrowArrayStream& stream, const ReadOptions& options,
              std::span<const SideColumn> beside)
      : stream_{stream}, options_{options}, beside_{beside} {}

  void send_all(Outlet& outlet) {
    require_applicable(outlet.demand());
    while (!outlet.stopping()) {
      const auto array = make_released<ArrowArray>();
      require_success(stream_.get_next(&stream_, array.get()));
      if (array->release == nullptr) {
        require_rows_beside(rows_, true);
        if (records_) records_->finish(rows_);
        return;
      }
      if (array->length == 0) continue;
      if (!records_) open(*array, outlet.demand());
      send(array, outlet);
    }
  }

 private:
  void require_success(int status) const {
    if (status == 0) return;
    const char* const message = stream_.get_last_error(&stream_);
    throw InputError{fmt::format("the table cannot be read: {}",
                                 message != nullptr ? message : std::strerror(status))};
  }

  void require_applicable(const Demand& demand) const {
    const bool any = demand.records == Records::matrix;
    const bool entries = any || demand.records == Records::entries;
    const bool table = demand.records != Records::entries;
    const bool shape = options_.format == FileFormat::edges ||
                       options_.format == (any ? FileFormat::csv : FileFormat::square);
    for (const std::string& name : options_.given) {
      const bool applies =
          (entries && (name == "unweighted" || (name == "format" && shape))) ||
          (table && std::ranges::count(words("categorical", "na", "totals", "dates"), name) > 0);
      if (!applies) throw OptionError{fmt::format("`{}` has an effect only on files", name)};
    }
  }

  void require_rows_beside(std::uint64_t rows, bool exactly) const {
    for (const SideColumn& column : beside_) {
      if (column.values.size() < rows || (exactly && column.values.size() != rows))
        throw InputError{"the table and " + column.name + " differ in their number of rows"};
    }
  }

  void open(const ArrowArray& first, const Demand& demand) {
    const auto schema = make_released<ArrowSchema>();
    require_success(stream_.get_schema(&stream_, schema.get()));
    if (std::string_view{schema->format} != "+s")
      throw InputError{"it is one column, and not a table"};
    ArrowOpening opening{{.options = options_, .demand = demand}, first};
    const auto index = pandas_index(metadata_value(schema->metadata, "pandas"));
    for (const ArrowSchema* const field :
         std::span{schema->children, static_cast<std::size_t>(schema->n_children)}) {
      ArrowColumn& column = opening.columns.emplace_back(*field);
      // To pandas, the order of all categories counts.
      column.ordered |= index.has_value();
      column.set_extension(metadata_value(field->metadata, "ARROW:extension:name"));
      opening.is_data.push_back(!index || std::ranges::count(*index, column.name) == 0);
    }
    records_ = arrow_records(opening, beside_);
    if (records_->read_as == FileFormat::square &&
        std::ranges::count(options_.given, "unweighted") > 0)
      throw OptionError{"`unweighted` has an effect only on edge lists"};
  }

  void send(const std::shared_ptr<const ArrowArray>& array, Outlet& outlet) {
    const auto length = static_cast<std::size_t>(array->length);
    require_rows_beside(rows_ + length, false);
    const std::size_t most = records_per_slice(outlet, records_->record_bytes);
    for (std::size_t first = 0; first < length && !outlet.stopping(); first += most) {
      const std::size_t count = std::min(most, length - first);
      send_slice(outlet, count * records_->record_bytes,
                 [records = records_, array, first, count, before = rows_](Batch& batch) {
                   batch.schema = records->schema;
                   batch.first_record = before;
                   records->fill(*array, static_cast<std::size_t>(array->offset) + first, count,
                                 batch);
                 });
      rows_ += count;
    }
  }

  ArrowArrayStream& stream_;
  const ReadOptions& options_;
  std::span<const SideColumn> beside_;
  std::shared_ptr<const ArrowRecords> records_;
  std::uint64_t rows_ = 0;
};

}  // namespace

Source open_arrow(ArrowArrayStream* stream, ReadOptions options, std::vector<SideColumn> beside) {
  const auto own = make_released<ArrowArrayStream>();
  *own = std::exchange(*stream, {});
  if (own->release == nullptr) throw InputError{"the table has been read already"};
  return Source{[own, options = std::move(options), beside = std::move(beside)](Outlet& outlet) {
    ArrowReader{*own, options, beside}.send_all(outlet);
  }};
}

}  // namespace weir
