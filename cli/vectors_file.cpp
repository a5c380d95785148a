#include "vectors_file.hpp"

#include <algorithm>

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

}  // namespace

std::vector<std::string> vector_files(const std::string& path) {
  if (path.ends_with(npy_extension)) return {path, ids_path(path)};
  if (!path.empty() && !path.ends_with(".mtx") && !path.ends_with(".csv"))
    throw OptionError{"--vectors needs a name that ends in .npy, .mtx or .csv"};
  return {path};
}

void write_vectors(const std::string& path, const Eigenpairs& result) {
  if (path.ends_with(npy_extension)) {
    write_npy(path, result.vectors.get());
  } else {
    write_coordinates(path, result);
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
