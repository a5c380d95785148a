#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include <semaphore.h>

#include <weir/engine/memory.hpp>
#include <weir/io/columnar/form.hpp>

// What weir and weir-arrow say to each other. weir writes to the helper's standard input, each
// message after its 8-byte length. The replies come in the data frames of frames.hpp.
namespace weir::columnar {

/// A block has about that many bytes, and as many rows at any budget.
inline constexpr std::size_t usual_block_bytes = 2_MiB;

/// A place for one block in the memory that both share. A pipe would take half as long as
/// decompressing does.
struct Slot {
  static constexpr std::size_t capacity = usual_block_bytes + usual_block_bytes / 8;

  sem_t is_free;
  alignas(64) std::array<char, capacity> bytes;
};

/// That memory has slots, and then a heap into which numbers are decoded. These two are the
/// helper's arguments.
struct SharedSizes {
  std::size_t slots = 0;
  std::size_t heap = 0;

  [[nodiscard]] std::size_t bytes() const { return slots * sizeof(Slot) + heap; }
};

/// It goes as MessagePack. A table gets one of each verb, in this order.
struct Request {
  enum class Verb : std::uint8_t {
    open,    ///< The reply is a `table`.
    sample,  ///< The reply is the first `block`, or the `end` of an empty table.
    read,    ///< The replies are blocks, and an `end`. The columns are among those of the sample.
  };

  Verb verb = Verb::open;
  ColumnarForm form = ColumnarForm::parquet;
  std::string path{};                  ///< Empty for a stream whose bytes weir hands over.
  std::vector<std::size_t> columns{};  ///< In rising order.
  std::uint64_t first_row = 0;         ///< Blocks that end before it are left out.
  std::uint32_t part = 0;              ///< Which share of the row groups.
  std::uint32_t parts = 1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, verb, form, path, columns, first_row, part, parts)

struct Reply {
  // NOLINTNEXTLINE(performance-enum-size): a smaller one would leave unset bytes in a reply.
  enum class Kind : std::uint64_t {
    table,  ///< A TableHead follows, as MessagePack.
    block,  ///< A BlockHead follows, a ColumnHead for each column, and then their own buffers.
    block_in_slot,  ///< The same bytes are in that `slot`.
    end,
    wants_bytes,  ///< weir sends up to `size` more bytes of the stream, or none at its end.
  };

  Kind kind = Kind::end;
  std::uint64_t size = 0;  ///< Of what follows.
  std::uint64_t slot = 0;
};

struct FieldHead {
  std::string name;
  std::string format;     ///< Of its values in blocks, as in Arrow's C interface.
  std::string type;       ///< As the file has it, in words.
  std::string extension;  ///< The name of its extension type, if it has one.
  bool levels = false;    ///< The file declares it a category of text.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FieldHead, name, format, type, extension, levels)

struct TableHead {
  std::vector<FieldHead> fields;
  std::string pandas;     ///< The metadata of that name.
  std::int64_t rows = 0;  ///< Or -1 if that is not known.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableHead, fields, pandas, rows)

struct BlockHead {
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;
};

/// The buffers are Arrow's, from row 0 and without dictionaries: validity, values or offsets, text.
struct ColumnHead {
  std::uint64_t nulls = 0;
  std::array<std::uint64_t, 3> buffer_bytes{};
  /// Unless it is 0, the values are not in the block but here, and last until its slot is free.
  std::uint64_t shared_offset = 0;
};

}  // namespace weir::columnar
