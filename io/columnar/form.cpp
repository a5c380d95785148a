#include <algorithm>
#include <array>
#include <filesystem>

#include <weir/engine/choices.hpp>
#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/bytes/window.hpp>
#include <weir/io/columnar/form.hpp>

namespace weir {
namespace {

using namespace std::string_view_literals;

constexpr auto parquet_magic = "PAR1"sv;
constexpr auto encrypted_magic = "PARE"sv;
constexpr auto feather_1_magic = "FEA1"sv;
constexpr auto arrow_file_magic = "ARROW1\0\0"sv;
constexpr auto arrow_stream_magic = "\xff\xff\xff\xff"sv;

/// A table of text may begin with the same letters, but goes on with more text.
bool is_binary_after(std::string_view start, std::string_view magic) {
  const auto is_binary = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return start.starts_with(magic) &&
         std::ranges::any_of(start.substr(0, columnar_signature_bytes), is_binary);
}

bool may_be_columnar(std::string_view start) {
  const auto begins_like = [&](std::string_view magic) {
    return magic.starts_with(start.substr(0, magic.size()));
  };
  return std::ranges::any_of(std::array{parquet_magic, encrypted_magic, feather_1_magic,
                                        arrow_file_magic, arrow_stream_magic},
                             begins_like);
}

}  // namespace

std::optional<ColumnarForm> columnar_form(std::string_view start) {
  if (is_binary_after(start, parquet_magic)) return ColumnarForm::parquet;
  if (start.starts_with(arrow_file_magic)) return ColumnarForm::arrow_file;
  if (start.starts_with(arrow_stream_magic)) return ColumnarForm::arrow_stream;
  if (is_binary_after(start, encrypted_magic))
    throw InputError{"it is an encrypted Parquet file; save it without encryption"};
  if (is_binary_after(start, feather_1_magic))
    throw InputError{"it is a Feather file of version 1; save it as version 2, or as Parquet"};
  return std::nullopt;
}

std::optional<ColumnarForm> columnar_form(Window& window, std::string_view name) {
  while (!window.over() && window.text().size() < columnar_signature_bytes &&
         may_be_columnar(window.text())) {
    window.fill(columnar_signature_bytes);
  }
  const std::optional<ColumnarForm> form = columnar_form(window.text());
  if (!form && !window.text().empty() && has_columnar_name(name)) {
    throw InputError{
        "it is damaged, or has the wrong name: it does not begin as Parquet and Arrow files do"};
  }
  return form;
}

bool has_columnar_name(std::string_view name) {
  constexpr auto endings =
      words(".parquet", ".parq", ".pq", ".arrow", ".arrows", ".feather", ".ipc");
  const std::string ending = lowercase(std::filesystem::path{name}.extension().string());
  return std::ranges::count(endings, ending) > 0;
}

}  // namespace weir
