#include <array>
#include <filesystem>

#include <weir/engine/columns.hpp>
#include <weir/io/bytes/decompress.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/formats/matrix_sniff.hpp>
#include <weir/io/formats/weir_stream.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using namespace std::string_view_literals;

std::string plain_name(const std::string& name) {
  std::filesystem::path path{lowercase(name)};
  for (const auto* suffix : {".gz", ".zst", ".zstd", ".bz2", ".xz"}) {
    if (path.extension() == suffix) path.replace_extension();
  }
  return path.filename();
}

bool looks_like_libsvm(std::string_view text) {
  std::string_view line = take_line(text);
  while (line.starts_with('#')) line = take_line(text);
  const bool unlabelled = line.starts_with(' ');
  line = trim(line);
  std::string_view pair = take_word(line);
  // A row of a file with several labels may have "1,4" or none.
  if (parse_number(pair) || pair.find_first_not_of("0123456789,") == npos) {
    pair = take_word(line);
  } else if (!unlabelled) {
    return false;
  }
  if (pair.starts_with("qid:")) pair = take_word(line);
  const std::size_t colon = pair.find(':');
  return colon != std::string_view::npos && parse_id(pair.substr(0, colon)) &&
         parse_number(pair.substr(colon + 1));
}

FileFormat detect_text(Opening& opening, std::string_view first_line) {
  const std::string name = plain_name(opening.name);
  const std::string start = lowercase(first_line.substr(0, 20));
  if (start.starts_with("%%matrixmarket") || start.starts_with("%matrixmarket") ||
      name.ends_with(".mtx") || name.ends_with(".mm")) {
    return FileFormat::mtx;
  }
  if (name.starts_with("docword.")) return FileFormat::uci;
  if (opening.demand.records == Records::entries) return FileFormat::edges;
  const bool delimited = name.ends_with(".csv") || name.ends_with(".tsv");
  if (name.ends_with(".svm") || name.ends_with(".libsvm") || name.ends_with(".svmlight") ||
      (!delimited && looks_like_libsvm(opening.window.text()))) {
    return FileFormat::libsvm;
  }
  const bool edges =
      name.ends_with(".edges") || name.ends_with(".edgelist") || name.ends_with(".el");
  if (opening.demand.records == Records::matrix)
    return edges || lists_entries(opening) ? FileFormat::edges : FileFormat::csv;
  return edges && opening.demand.records == Records::natural ? FileFormat::edges : FileFormat::csv;
}

void refuse_other_than_text(std::string_view head) {
  constexpr auto wide = "UTF-16 text; save it as UTF-8, or pipe it through iconv -f UTF-16"sv;
  constexpr auto json = "JSON; export it as CSV"sv;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> others{
      {{"\xff\xfe", wide},
       {"\xfe\xff", wide},
       {"PK\x03\x04", "a zip archive or a workbook; unpack it, or export it as CSV"},
       {"\xd0\xcf\x11\xe0", "a workbook; export it as CSV"},
       {"{\"", json},
       {"[{", json}}};
  for (const auto& [start, what] : others) {
    if (head.starts_with(start)) throw InputError{"it is " + std::string{what}};
  }
  if (head.find("\0ustar"sv) == 256)
    throw InputError{"it is a tar archive; unpack it, or pipe in the file with tar -xO"};
  if (head.find('\0') != std::string_view::npos) {
    throw InputError{"it holds zero bytes, so it is neither UTF-8 text nor a known binary format"};
  }
}

FileFormat prepare(Opening& opening) {
  Window& window = opening.window;
  const std::optional<FileFormat> chosen = opening.options.format;
  if (window.text().empty()) window.require(1);
  if (window.text().empty()) throw InputError{"it is empty"};
  if (chosen == FileFormat::npy || (!chosen && window.text().starts_with('\x93')))
    return FileFormat::npy;
  if (chosen == FileFormat::weir || is_weir_stream(window.text())) return FileFormat::weir;
  if (chosen == FileFormat::hdf5 || window.text().starts_with("\x89HDF")) return FileFormat::hdf5;

  const auto any_break = [&] { return window.text().find_first_of("\r\n\0"sv); };
  while (!window.over() &&
         (any_break() == std::string_view::npos || window.text().substr(any_break()) == "\r")) {
    window.widen();
  }
  if (!window.live()) window.fill(4_KiB);
  refuse_other_than_text(window.text().substr(0, 512));
  if (window.text().starts_with(byte_order_mark)) window.skip(byte_order_mark.size());
  const std::size_t first_break = any_break();
  if (first_break != std::string_view::npos && window.text()[first_break] == '\r') {
    const std::size_t next = window.text().find_first_not_of('\r', first_break);
    if (next == std::string_view::npos || window.text()[next] != '\n')
      window.convert_carriage_returns();
  }
  auto line = window.peek_line();
  for (; line && trim(*line).empty(); line = window.peek_line()) window.skip(line->size());
  if (!line) throw InputError{"it is empty"};
  if (chosen == FileFormat::csv && opening.demand.records == Records::entries)
    return FileFormat::edges;
  return chosen ? *chosen : detect_text(opening, trim(*line));
}

}  // namespace

bool look_through_compression(Window& window) {
  constexpr std::size_t longest_signature = 16;
  bool compressed = false;
  // A weir stream is valid zstd too, but is taken frame by frame. It may be compressed again.
  for (int layer = 0; layer < 2; ++layer) {
    while (!window.over() && window.text().size() < longest_signature &&
           (could_be_magic(window.text()) || codec_for(window.text()))) {
      window.fill(longest_signature);
    }
    auto codec = is_weir_stream(window.text()) ? nullptr : codec_for(window.text());
    if (!codec) break;
    compressed = true;
    window.replace(decompress(std::move(codec), window.text(), window.stream(), window.allowance(),
                              window.live()));
  }
  return compressed;
}

std::unique_ptr<Format> open_format(Opening& opening) {
  constexpr std::array openers{open_matrix_market, open_edge_list, open_csv,
                               open_libsvm,        open_npy,       open_uci,
                               open_weir_stream,   open_edge_list, open_hdf5};
  const FileFormat kind = prepare(opening);
  opening.text = kind != FileFormat::npy && kind != FileFormat::weir && kind != FileFormat::hdf5;
  auto format = opening.folder != nullptr ? open_tenx_matrix(opening)
                                          : openers.at(static_cast<std::size_t>(kind))(opening);
  if (kind != FileFormat::edges && kind != FileFormat::square) format->kind = kind;
  ReadOptions options = opening.options;
  fields(options, Records::natural, format->kind).check(options.given);
  const bool entries = format->schema->layout == Layout::entries;
  if (opening.demand.records == Records::entries && !entries) {
    throw InputError{
        "it holds rows, not the entries of a square matrix; take it to pca, or convert an edge "
        "list with `format=edges`"};
  }
  if (opening.demand.records == Records::rows && entries && kind != FileFormat::hdf5) {
    if (kind == FileFormat::mtx || kind == FileFormat::uci) {
      format = group_rows(std::move(format), options.transpose, opening.demand);
    } else if (format->schema->symmetry == Symmetry::edge_list) {
      throw InputError{"it is a list of edges, not rows; take it to svd or eigs"};
    } else if (!opening.demand.split_rows || options.transpose) {
      throw InputError{"it holds entries in no order, and this needs whole rows"};
    }
  } else if (options.transpose && kind != FileFormat::npy && kind != FileFormat::mtx) {
    throw InputError{only_some_transpose};
  }
  format->schema->input = opening.name;
  return format;
}

}  // namespace weir
