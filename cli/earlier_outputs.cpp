#include "earlier_outputs.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <weir/io/bytes/output.hpp>
#include <weir/io/formats/weir_stream.hpp>
#include <weir/io/open.hpp>
#include <weir/io/reader.hpp>
#include <weir/io/text/tokens.hpp>

#include "vectors_file.hpp"

namespace weir::cli {
namespace {

constexpr std::size_t telling_bytes = 4_KiB;
constexpr std::size_t longest_placeholder = 256;

using IsOutput = std::function<bool(std::string_view start)>;

/// Nothing, or one short line that is no record of numbers.
bool is_placeholder(std::string_view start) {
  const std::string_view text = trim(start);
  if (start.size() > longest_placeholder) return false;
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  return text.empty() || (!is_digit(text.front()) && std::ranges::none_of(text, is_control));
}

bool is_page(std::string_view start) { return trim(start).starts_with('<'); }

bool is_list_of_coordinates(std::string_view start) {
  if (start.starts_with("pair,value,")) return true;
  if (!take_line(start).starts_with("%%MatrixMarket")) return false;
  const std::string_view second = take_line(start);
  const bool has_no_pairs = second.ends_with(" 0 0\n");
  return has_no_pairs || second.starts_with("% Row i is") || second.starts_with("% row ") ||
         second.starts_with("% column 1: ");
}

/// Other programs write arrays by column too, but no list of ids beside them.
bool is_array_of_vectors(std::string_view start, const std::string& ids,
                         const Arguments& arguments) {
  const auto is_array = [](const std::string& input) { return input.ends_with(".npy"); };
  std::error_code ignored;
  return start.find("'fortran_order': True") != npos &&
         (std::filesystem::exists(ids, ignored) ||
          std::ranges::none_of(arguments.inputs, is_array));
}

std::vector<std::string> columns_of_stream(const std::string& path) {
  const Reader reader{path,
                      std::make_shared<Descriptor>(Descriptor::open(path)),
                      {},
                      {},
                      std::make_shared<Allowance>(MemoryPlan{})};
  std::vector<std::string> names;
  for (const Column& column : reader.schema()->columns) names.push_back(column.name);
  return names;
}

bool is_table_of_scores(std::string_view start, const std::string& path) {
  const auto is_score = [](std::string_view name) { return name == "fitted" || name == "pc1"; };
  if (is_weir_stream(start)) return std::ranges::any_of(columns_of_stream(path), is_score);
  std::vector<std::string_view> names;
  split_fields(trim(take_line(start)), ',', names);
  return std::ranges::any_of(names, is_score);
}

void require_earlier(const std::string& path, std::string_view option, const IsOutput& is_output) {
  std::error_code ignored;
  if (path == "-" || names_own_descriptor(path) || !std::filesystem::is_regular_file(path, ignored))
    return;
  try {
    const std::string start = start_of_file(path, telling_bytes);
    if (is_placeholder(start) || is_output(start)) return;
  } catch (const Error&) {  // What cannot be read may be anything.
  }
  throw OptionError{
      fmt::format("{} is not an earlier output of {}, so it is not replaced; remove it first if "
                  "that is meant",
                  path, option)};
}

}  // namespace

void require_earlier_outputs(const Arguments& arguments) {
  require_earlier(arguments.report, "--report", is_page);
  require_earlier(arguments.models, "--table", [](std::string_view start) {
    return start.starts_with("| | (1) |") || start.starts_with("\\begin{tabular}") ||
           start.starts_with("term,statistic,(1)");
  });
  for (const auto& array : arguments.arrays) {
    const std::string ids = array_files(array.first, array.second).back();
    require_earlier(array.second, "--" + array.first, [&](std::string_view start) {
      return is_list_of_coordinates(start) || is_array_of_vectors(start, ids, arguments) ||
             start.starts_with("row,pc1");
    });
  }
  if (std::ranges::count(kinds(), arguments.command, &Kind::scoring_command) == 0) return;
  require_earlier(arguments.output, arguments.command, [&](std::string_view start) {
    return is_table_of_scores(start, arguments.output);
  });
}

}  // namespace weir::cli
