#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <weir/io/bytes/output.hpp>
#include <weir/io/writer.hpp>

#include "answer.hpp"
#include "table_text.hpp"

namespace weir::cli {
namespace {

bool is_complex(const Eigenpairs& result) {
  return std::ranges::any_of(result.pairs,
                             [](const Eigenpair& pair) { return !pair.weights_imag.empty(); });
}

std::string as_csv(const Eigenpairs& result) {
  std::string text =
      is_complex(result) ? "pair,value,index,weight,weight_imag\n" : "pair,value,index,weight\n";
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    const Eigenpair& pair = result.pairs[number];
    for (std::size_t at = 0; at < pair.indices.size(); ++at) {
      text += fmt::format("{},{},{},{}", number + 1, pair.value, csv_cell(pair.indices[at]),
                          pair.weights[at]);
      text += pair.weights_imag.empty() ? "\n" : fmt::format(",{}\n", pair.weights_imag[at]);
    }
  }
  return text;
}

std::string as_matrix_market(const Eigenpairs& result) {
  std::map<std::uint64_t, std::string> rows;
  bool listed = false;
  for (const Eigenpair& pair : result.pairs) {
    for (std::size_t at = 0; at < pair.ids.size(); ++at) {
      rows[pair.ids[at]] = pair.indices[at];
      listed |= result.order == 0 &&
                (pair.indices[at] != std::to_string(pair.ids[at]) || pair.ids[at] >> 63U != 0);
    }
  }
  // Names and huge ids are no row numbers, so the comments list them.
  std::string comments = listed || result.first_id == 1 ? "" : "% Row i is the index i - 1.\n";
  std::map<std::uint64_t, std::uint64_t> numbers;
  for (const auto& [id, name] : rows) {
    const std::uint64_t number = listed ? numbers.size() + 1 : id - result.first_id + 1;
    numbers[id] = number;
    if (listed) comments += fmt::format("% row {}: {}\n", number, printable(name));
  }
  std::string entries;
  std::size_t count = 0;
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    const Eigenpair& pair = result.pairs[number];
    comments +=
        fmt::format("% column {}: {}\n", number + 1,
                    pair.status == Status::unresolved ? "unresolved"
                                                      : fmt::format("eigenvalue {}", pair.value));
    for (std::size_t at = 0; at < pair.ids.size(); ++at, ++count) {
      entries += fmt::format("{} {} {}", numbers[pair.ids[at]], number + 1, pair.weights[at]);
      entries += pair.weights_imag.empty() ? "\n" : fmt::format(" {}\n", pair.weights_imag[at]);
    }
  }
  return fmt::format("%%MatrixMarket matrix coordinate {} general\n{}{} {} {}\n{}",
                     is_complex(result) ? "complex" : "real", comments,
                     std::max(result.order, numbers.empty() ? 1 : numbers.rbegin()->second),
                     result.pairs.size(), count, entries);
}

}  // namespace

void write_vectors(const std::string& path, const Eigenpairs& result) {
  write_file(path, path.ends_with(".mtx") ? as_matrix_market(result) : as_csv(result));
}

}  // namespace weir::cli
