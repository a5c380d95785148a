#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/engine/error.hpp>
#include <weir/engine/source.hpp>
#include <weir/io/bytes/descriptor.hpp>
#include <weir/io/bytes/window.hpp>
#include <weir/io/cells/tenx_folder.hpp>
#include <weir/io/ledger.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

inline constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

inline constexpr const char* only_some_transpose =
    "only Matrix Market, UCI and .npy inputs can have their samples in columns";

/// How many records, and entries within them, an input has given so far.
struct Tally {
  std::uint64_t records = 0;
  std::uint64_t entries = 0;

  void add(const Batch& batch) {
    records += batch.records();
    entries += batch.entries.size();
  }
};

/// A RecordError that lies some lines into a record of several lines.
class LineError : public RecordError {
 public:
  LineError(std::size_t record, std::uint64_t lines_before, const std::string& cause)
      : RecordError{record, cause}, lines_before_{lines_before} {}

  [[nodiscard]] std::uint64_t lines_before() const { return lines_before_; }

 private:
  std::uint64_t lines_before_;
};

/// The records of one input, once its header has been read.
class Format {
 public:
  virtual ~Format() = default;

  /// How many bytes at the front of `text` are whole records.
  [[nodiscard]] virtual std::size_t cut(std::string_view text) const {
    return text.rfind('\n') + 1;
  }

  /// Appends at most `limit` records to the batch, and sets `done` to the start of the next one.
  /// A fault is a RecordError. Runs on many stretches at once.
  virtual void parse(std::string_view text, std::size_t limit, Batch& batch,
                     Extent& done) const = 0;

  /// Sees the whole lines that an earlier pass has taken, before any batch.
  virtual void recall(std::string_view /*text*/) {}

  /// Sees the batches in order, with the tally of those before.
  virtual void settle(Batch& /*batch*/, const Tally& /*before*/) {}

  /// Sees the last batch and the whole tally, and throws if the input is short.
  virtual void finish(Batch& /*batch*/, const Tally& /*total*/) {}

  /// The bytes to parse at a time, so that a batch stays within MemoryPlan::expansion.
  [[nodiscard]] virtual std::size_t stretch(std::size_t chunk) const { return chunk; }

  /// What that many bytes count for in the pool, where a parcel has room for one chunk.
  [[nodiscard]] virtual std::size_t weight(std::size_t bytes) const { return bytes; }

  std::shared_ptr<Schema> schema = std::make_shared<Schema>();
  bool text = true;              ///< Records end with lines, and messages name lines.
  bool divisible = true;         ///< Any line can be the first of a share of the file.
  std::size_t record_bytes = 0;  ///< If all records have one size.
  std::uint64_t header_lines =
      0;  ///< Of the lines before the records. The others count as skipped.
  std::atomic<Triangle> triangle = Triangle::unknown;
  std::optional<std::uint64_t> declared_entries;
  FileFormat kind{};
  std::vector<std::string> field_names;  ///< Of a CSV file, those that are not read too.
  /// If set, it is told what an earlier pass has taken, before anything is parsed.
  std::function<void(const InputRecord&)> on_begin;
};

/// An input whose header is still to be read.
struct Opening {
  Window& window;
  const ReadOptions& options;
  const Demand& demand;
  std::string name;
  /// Set for a plain regular file, whose bytes can be fetched by offset.
  std::shared_ptr<Descriptor> file;
  bool text = true;                    ///< Whether a message about the header should name a line.
  const TenxFolder* folder = nullptr;  ///< Set if the input is the matrix of one.
  const InputPath* path = nullptr;     ///< Set if the input was given by its path.
};

/// Makes the window give plain bytes, and returns whether they were compressed.
bool look_through_compression(Window& window);

/// Works out the format from the options, the first bytes and the name, and reads its header.
std::unique_ptr<Format> open_format(Opening& opening);

std::unique_ptr<Format> open_matrix_market(Opening& opening);
std::unique_ptr<Format> open_uci(Opening& opening);
std::unique_ptr<Format> open_edge_list(Opening& opening);
std::unique_ptr<Format> open_csv(Opening& opening);
std::unique_ptr<Format> open_libsvm(Opening& opening);
std::unique_ptr<Format> open_npy(Opening& opening);
std::unique_ptr<Format> open_weir_stream(Opening& opening);
std::unique_ptr<Format> open_hdf5(Opening& opening);
std::unique_ptr<Format> open_tenx_matrix(Opening& opening);

struct TableShape;
std::unique_ptr<Format> make_csv(TableShape shape);

/// Sparse rows from a text format of entries that are grouped by row, or by column if `transpose`.
/// Where the demand allows it, a row may come in several parts.
std::unique_ptr<Format> group_rows(std::unique_ptr<Format> entries, bool transpose,
                                   const Demand& demand);

/// Reads all values of a column-major text format, and goes on with them as rows.
std::unique_ptr<Format> hold_as_rows(Opening& opening, Format& columns);

}  // namespace weir
