#include "plain.hpp"

#include <algorithm>

#include <arrow/array/builder_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include "table.hpp"

namespace weir::columnar {
namespace {

using TypePointer = std::shared_ptr<arrow::DataType>;

constexpr std::size_t guessed_text_bytes = 64;
constexpr std::size_t fewest_block_rows = 64;
constexpr std::size_t most_block_rows = 65536;

TypePointer plain_type(const TypePointer& type) {
  switch (type->id()) {
    case arrow::Type::DICTIONARY:
      return plain_type(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case arrow::Type::EXTENSION:
      return plain_type(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case arrow::Type::STRING_VIEW:
    case arrow::Type::FIXED_SIZE_BINARY:
      return arrow::large_utf8();
    case arrow::Type::BINARY_VIEW:
      return arrow::large_binary();
    default:
      return type;
  }
}

std::string c_format(const arrow::DataType& type) {
  // Older writers do not mark their strings as text.
  if (arrow::is_binary_like(type.id())) return "u";
  if (arrow::is_large_binary_like(type.id())) return "U";
  ArrowSchema exported{};
  if (!arrow::ExportType(type, &exported).ok()) return "?";
  std::string format = exported.format;
  ArrowSchemaRelease(&exported);
  return format;
}

/// Such values are ids, and 16 bytes are written as a UUID is.
std::shared_ptr<arrow::Array> as_hexadecimal(const arrow::FixedSizeBinaryArray& values,
                                             arrow::MemoryPool* pool) {
  constexpr std::int32_t uuid_bytes = 16;
  arrow::LargeStringBuilder builder{pool};
  std::string text;
  for (const std::optional<std::string_view> value : values) {
    text.clear();
    for (const unsigned char byte : value.value_or(""))
      fmt::format_to(std::back_inserter(text), "{:02x}", byte);
    if (value && values.byte_width() == uuid_bytes) {
      for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
    }
    check(value ? builder.Append(text) : builder.AppendNull());
  }
  return take(builder.Finish());
}

}  // namespace

FieldHead describe(const arrow::Field& field) {
  const TypePointer plain = plain_type(field.type());
  const auto& metadata = field.metadata();
  return {.name = field.name(),
          .format = c_format(*plain),
          .type = field.type()->ToString(),
          .extension = metadata ? metadata->Get("ARROW:extension:name").ValueOr("") : "",
          .levels =
              arrow::is_dictionary(field.type()->id()) && arrow::is_base_binary_like(plain->id())};
}

std::size_t value_bytes(const TypePointer& type) {
  const TypePointer plain = plain_type(type);
  if (arrow::is_base_binary_like(plain->id())) return guessed_text_bytes;
  return static_cast<std::size_t>(std::max(plain->byte_width(), 1));
}

std::int64_t rows_per_block(std::size_t row_bytes) {
  const std::size_t rows = usual_block_bytes / std::max<std::size_t>(row_bytes, 1);
  return static_cast<std::int64_t>(std::clamp(rows, fewest_block_rows, most_block_rows) / 8 * 8);
}

std::shared_ptr<arrow::Array> PlainColumn::operator()(std::shared_ptr<arrow::Array> piece) {
  if (piece->type_id() == arrow::Type::EXTENSION)
    return (*this)(static_cast<const arrow::ExtensionArray&>(*piece).storage());
  if (piece->type_id() == arrow::Type::DICTIONARY)
    return look_up(static_cast<const arrow::DictionaryArray&>(*piece));
  piece = convert(piece);
  return piece->offset() == 0 ? piece : take(arrow::Concatenate({piece}, context_.memory_pool()));
}

std::shared_ptr<arrow::Array> PlainColumn::look_up(const arrow::DictionaryArray& piece) {
  if (piece.data()->dictionary != dictionary_) {
    plain_dictionary_.reset();
    dictionary_ = piece.data()->dictionary;
    plain_dictionary_ = convert(piece.dictionary());
  }
  return take(arrow::compute::Take(*plain_dictionary_, *piece.indices(),
                                   arrow::compute::TakeOptions::BoundsCheck(), &context_));
}

std::shared_ptr<arrow::Array> PlainColumn::convert(const std::shared_ptr<arrow::Array>& values) {
  if (unchecked_) check(values->ValidateFull());
  if (values->type_id() == arrow::Type::FIXED_SIZE_BINARY) {
    return as_hexadecimal(static_cast<const arrow::FixedSizeBinaryArray&>(*values),
                          context_.memory_pool());
  }
  const TypePointer plain = plain_type(values->type());
  if (plain == values->type()) return values;
  return take(arrow::compute::Cast(*values, plain, arrow::compute::CastOptions::Safe(), &context_));
}

}  // namespace weir::columnar
