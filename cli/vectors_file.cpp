#include "vectors_file.hpp"

#include <algorithm>
#include <cmath>

#include <weir/engine/error.hpp>
#include <weir/io/writer.hpp>
#include <weir/jobs/table_text.hpp>

#include "text_file.hpp"

namespace weir::cli {
namespace {

constexpr std::string_view npy_extension = ".npy";

std::string ids_path(const std::string& path) {
  return path.substr(0, path.size() - npy_extension.size()) + ".ids.txt";
}

bool is_complex(const Eigenpairs& result) {
  return std::ranges::any_of(result.pairs,
                             [](const Eigenpair& pair) { return !pair.weights_imag.empty(); });
}

template <typename Visit>
void each_listed(const Eigenpairs& result, bool spelled, const Visit& visit) {
  for (std::size_t number = 0; number < result.pairs.size(); ++number)
    each_coordinate(result, number, spelled, [&](const Coordinate& each) { visit(number, each); });
}

void write_csv(const Eigenpairs& result, TextFile& out) {
  const bool complex = is_complex(result);
  out.print("pair,value,index,weight{}\n", complex ? ",weight_imag" : "");
  each_listed(result, true, [&](std::size_t number, const Coordinate& each) {
    out.print("{},{},{},{}", number + 1, result.pairs[number].value, csv_cell(each.index),
              each.weight.real());
    if (complex) out.print(",{}", each.weight.imag());
    out.print("\n");
  });
}

/// Names and huge ids are no row numbers. Their rows are numbered in the order of the ids, and the
/// comments list them. Returns those ids.
std::vector<std::uint64_t> list_rows(const Eigenpairs& result, TextFile& out) {
  std::vector<std::uint64_t> ids;
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    each_coordinate(result, number, false, [&](const Coordinate& each) { ids.push_back(each.id); });
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
  std::vector<bool> seen(ids.size());
  each_listed(result, true, [&](std::size_t, const Coordinate& each) {
    const auto row = static_cast<std::size_t>(std::ranges::lower_bound(ids, each.id) - ids.begin());
    if (!seen[row]) out.print("% row {}: {}\n", row + 1, printable(each.index));
    seen[row] = true;
  });
  return ids;
}

void write_matrix_market(const Eigenpairs& result, TextFile& out) {
  bool listed = false;
  std::uint64_t count = 0;
  std::uint64_t rows = std::max<std::uint64_t>(result.order, 1);
  each_listed(result, true, [&](std::size_t, const Coordinate& each) {
    listed |= result.order == 0 && (each.index != std::to_string(each.id) || each.id >> 63U != 0);
    rows = std::max(rows, each.id - result.first_id + 1);
    ++count;
  });
  const bool complex = is_complex(result);
  out.print("%%MatrixMarket matrix coordinate {} general\n", complex ? "complex" : "real");
  if (!listed && result.first_id == 0) out.print("% Row i is the index i - 1.\n");
  const std::vector<std::uint64_t> ids =
      listed ? list_rows(result, out) : std::vector<std::uint64_t>{};
  for (std::size_t number = 0; const Eigenpair& pair : result.pairs) {
    out.print("% column {}: {}\n", ++number,
              pair.status == Status::unresolved ? "unresolved"
                                                : fmt::format("eigenvalue {}", pair.value));
  }
  out.print("{} {} {}\n", listed ? ids.size() : rows, result.pairs.size(), count);
  each_listed(result, false, [&](std::size_t number, const Coordinate& each) {
    const std::uint64_t row =
        listed ? static_cast<std::uint64_t>(std::ranges::lower_bound(ids, each.id) - ids.begin())
               : each.id - result.first_id;
    out.print("{} {} {}", row + 1, number + 1, each.weight.real());
    if (complex) out.print(" {}", each.weight.imag());
    out.print("\n");
  });
}

// Column by column, as the vectors lie. A live answer may have no vectors yet.
void write_npy(const std::string& path, const WholeVectors* vectors) {
  const WholeVectors none{{}};
  if (vectors == nullptr) vectors = &none;
  TextFile ids{ids_path(path)};
  vectors->each_row(
      [&](std::uint64_t, std::string_view index) { ids.print("{}\n", printable(index)); });
  OutputFile file{path};
  file.write(
      npy_header(vectors->complex() ? "<c16" : "<f8", vectors->rows(), vectors->columns(), true));
  std::vector<double> numbers;
  for (std::size_t column = 0; column < vectors->columns(); ++column) {
    vectors->each_value(column, [&](std::span<const std::complex<double>> values) {
      numbers.clear();
      for (const std::complex<double> value : values) {
        numbers.push_back(value.real());
        if (vectors->complex()) numbers.push_back(value.imag());
      }
      file.write({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)});
    });
  }
  ids.finish();
  file.commit();
}

void write_scores_csv(const std::string& path, const WholeVectors* scores) {
  constexpr std::size_t cells_at_once = 65536;
  TextFile out{path};
  const std::size_t columns = scores == nullptr ? 0 : scores->columns();
  out.print("row");
  for (std::size_t column = 0; column < columns; ++column) out.print(",pc{}", column + 1);
  out.print("\n");
  const std::size_t rows_at_once = cells_at_once / (columns + 1);
  std::vector<double> cells(columns * rows_at_once);
  std::size_t row = 0;
  const auto write_row = [&](std::uint64_t /*id*/, std::string_view index) {
    const std::size_t count = std::min(rows_at_once, scores->rows() - row);
    for (std::size_t column = 0; column < columns && row % rows_at_once == 0; ++column)
      scores->read(column, row, std::span{cells}.subspan(column * rows_at_once, count));
    out.print("{}", csv_cell(index));
    for (std::size_t column = 0; column < columns; ++column) {
      const double score = cells[column * rows_at_once + row % rows_at_once];
      if (std::isnan(score)) {
        out.print(",NA");
      } else {
        out.print(",{}", score);
      }
    }
    out.print("\n");
    ++row;
  };
  if (scores != nullptr) scores->each_row(write_row);
  out.finish();
}

}  // namespace

std::vector<std::string> array_files(std::string_view name, const std::string& path) {
  if (path.ends_with(npy_extension)) return {path, ids_path(path)};
  const bool has_lists = name != "scores";
  if (!path.empty() && !path.ends_with(".csv") && !(has_lists && path.ends_with(".mtx")))
    throw OptionError{fmt::format("--{} needs a name that ends in .npy{} or .csv", name,
                                  has_lists ? ", .mtx" : "")};
  return {path};
}

void write_array(std::string_view name, const std::string& path, const Answer& answer) {
  const bool whole = path.ends_with(npy_extension);
  if (name == "scores") {
    (whole ? write_npy : write_scores_csv)(path, std::get<Components>(answer.result).scores.get());
    return;
  }
  // The last list has the right vectors, or the sparse components.
  const auto lists = lists_of(answer);
  const bool is_first = name == "left" || (name == "vectors" && whole);
  const Eigenpairs& list = *(is_first ? lists.front() : lists.back()).second;
  if (whole) {
    write_npy(path, list.vectors.get());
  } else {
    write_coordinates(path, list);
  }
}

void write_coordinates(const std::string& path, const Eigenpairs& result) {
  TextFile out{path};
  if (path.ends_with(".mtx")) {
    write_matrix_market(result, out);
  } else {
    write_csv(result, out);
  }
  out.finish();
}

}  // namespace weir::cli
