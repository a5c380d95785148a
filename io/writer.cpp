#include <cmath>
#include <filesystem>

#include <fmt/compile.h>
#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/io/columnar/form.hpp>
#include <weir/io/formats/weir_stream.hpp>
#include <weir/io/text/cells.hpp>
#include <weir/io/writer.hpp>

namespace weir {
namespace {

constexpr std::size_t values_per_task = 4096;

std::optional<FileFormat> format_by_name(std::filesystem::path path) {
  if (path.extension() == ".zst") path.replace_extension();
  const std::string extension = lowercase(path.extension().string());
  if (extension == ".gz" || extension == ".bz2" || extension == ".xz") {
    throw OptionError{
        "weir writes plain files and .zst; pipe its output through another compressor"};
  }
  if (has_columnar_name(path.native()))
    throw OptionError{"weir does not write Parquet or Arrow; write .csv or .weir"};
  if (extension == ".weir") return FileFormat::weir;
  if (extension == ".mtx") return FileFormat::mtx;
  if (extension == ".npy") return FileFormat::npy;
  if (extension == ".csv") return FileFormat::csv;
  return std::nullopt;
}

void append_number(std::string& text, double value) {
  std::array<char, 32> digits{};
  // Most data has few decimals, which integers print in a third of the time.
  if (const double size = std::abs(value); size >= 1e-4 && size < 1e9) {
    const auto millionths = std::lrint(size * 1e6);
    if (static_cast<double>(millionths) / 1e6 == size) {
      digits[0] = '-';
      char* const point = fmt::format_to(digits.data() + (value < 0 ? 1 : 0), FMT_COMPILE("{}"),
                                         millionths / 1'000'000);
      char* end = fmt::format_to(point, FMT_COMPILE("{}"), 1'000'000 + millionths % 1'000'000);
      *point = '.';
      while (end[-1] == '0') --end;
      text.append(digits.data(), end == point + 1 ? point : end);
      return;
    }
  }
  text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
}

void append_entries(std::string& text, const Batch& batch, Share part, std::uint64_t offset,
                    char separator) {
  for (std::size_t at = part.begin; at < part.end; ++at) {
    const Entry& entry = batch.entries[at];
    for (const std::uint64_t id : {entry.row, entry.column}) {
      const fmt::format_int digits{id + offset};
      text.append(digits.data(), digits.size()) += separator;
    }
    append_number(text, entry.value);
    if (batch.schema->complex) append_number(text += separator, batch.imaginary[at]);
    text += '\n';
  }
}

void append_rows(std::string& text, const Batch& batch, Share part) {
  const std::vector<Column>& columns = batch.schema->columns;
  const double* value = batch.table().data() + part.begin * columns.size();
  for (std::size_t row = part.begin; row < part.end; ++row) {
    for (std::size_t at = 0; at < columns.size(); ++at, ++value) {
      if (std::isnan(*value)) {
        text += "NA";
      } else if (columns[at].categorical) {
        text += csv_cell(batch.levels[at][static_cast<std::size_t>(*value)]);
      } else if (columns[at].origin == 0) {
        append_number(text, *value);
      } else {
        text += fmt::format("{}", static_cast<long double>(*value) + columns[at].origin);
      }
      text += at + 1 < columns.size() ? ',' : '\n';
    }
  }
}

class FileWriter final : public Writer {
 public:
  FileWriter(const std::string& path, const WriteOptions& options)
      : options_{options}, file_{path}, stream_{file_} {
    if (!options_.format) options_.format = format_by_name(path);
    options_.compress |= path.ends_with(".zst");
  }

  void update(const Batch& batch) override {
    if (options_.format == FileFormat::weir) {
      stream_.update(batch);
      return;
    }
    const Schema& schema = *batch.schema;
    const bool table = schema.layout == Layout::table;
    if (!first_) {
      first_ = batch.schema;
      file_.write(pack(header(schema)));
    } else if (first_ != batch.schema && header(*first_) != header(schema)) {
      throw InputError{"its columns or its size differ from the first input's"};
    }
    const std::size_t values = table ? batch.table().size() : batch.entries.size();
    std::vector<std::string> parts(std::min(batch.records(), values / values_per_task + 1));
    parallel_for(parts.size(), [&](std::size_t at) {
      const Share part{batch.records(), at, parts.size()};
      std::string text;
      if (options_.format == FileFormat::npy) {
        const auto cells = batch.table().subspan(part.begin * schema.columns.size(),
                                                 part.size() * schema.columns.size());
        text.assign(reinterpret_cast<const char*>(cells.data()), cells.size_bytes());
      } else if (table) {
        append_rows(text, batch, part);
      } else {
        append_entries(text, batch, part,
                       options_.format == FileFormat::mtx ? 1 - schema.first_id : 0,
                       options_.format == FileFormat::csv ? ',' : ' ');
      }
      parts[at] = pack(std::move(text));
    });
    for (const std::string& part : parts) file_.write(part);
  }

  void finish() override {
    if (options_.format == FileFormat::weir) stream_.finish();
    file_.commit();
  }

 private:
  [[nodiscard]] std::string pack(std::string text) const {
    if (!options_.compress) return text;
    thread_local FrameCompressor compressor{1};
    std::string frame;
    compressor.append_frame(text, frame);
    return frame;
  }

  std::string header(const Schema& schema) {
    const bool table = schema.layout == Layout::table;
    if (!options_.format)
      options_.format =
          table ? FileFormat::csv : (schema.rows > 0 ? FileFormat::mtx : FileFormat::edges);
    const FileFormat format = *options_.format;
    const bool entries = schema.layout == Layout::entries && !schema.named;
    if (table && format == FileFormat::csv) {
      std::string line;
      for (const Column& column : schema.columns) line += csv_cell(column.name) + ',';
      line.back() = '\n';
      return line;
    }
    if (entries && schema.symmetry == Symmetry::edge_list &&
        (format == FileFormat::edges || format == FileFormat::csv))
      return schema.bipartite ? "% bip weighted\n" : "";
    if (options_.records && entries && format == FileFormat::mtx && schema.rows > 0) {
      return fmt::format("%%MatrixMarket matrix coordinate {} {}\n{} {} {}\n",
                         schema.complex ? "complex" : "real", name_of(schema.symmetry), schema.rows,
                         schema.width, *options_.records);
    }
    if (options_.records && table && format == FileFormat::npy)
      return npy_header("<f8", *options_.records, schema.columns.size(), false);
    throw OptionError{
        "this data cannot be written in that format in one pass; write a .weir stream"};
  }

  WriteOptions options_;
  OutputFile file_;
  WeirStreamWriter stream_;
  std::shared_ptr<const Schema> first_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::string& path, const WriteOptions& options) {
  return std::make_unique<FileWriter>(path, options);
}

bool writes_text(const std::string& path, const WriteOptions& options) {
  const std::optional<FileFormat> format = options.format ? options.format : format_by_name(path);
  return format != FileFormat::weir && format != FileFormat::npy;
}

std::string npy_header(std::string_view type, std::uint64_t rows, std::uint64_t columns,
                       bool by_column) {
  const std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}, {}), }}", type,
                  by_column ? "True" : "False", rows, columns);
  return std::string{"\x93NUMPY\1\0\x76\0", 10} + fmt::format("{:117}\n", text);
}

std::string csv_cell(std::string_view text) {
  const bool guarded = needs_guard(text);
  if (!guarded && text.find_first_of(",;\"\r\n#") == std::string_view::npos)
    return std::string{text};
  std::string cell = guarded ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace weir
