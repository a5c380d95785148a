#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "matrix_streams.hpp"
#include "number_list.hpp"
#include "run_writer.hpp"

namespace weir::hdf5 {
namespace {

void require_integers(const NumberList& list, const Node& dataset) {
  if (list.type().kind != 'i' && list.type().kind != 'u')
    damaged(dataset.path() + " does not hold integers");
}

}  // namespace

void stream_sparse(const CellMatrix& matrix, helper::Channel& channel) {
  const bool by_cell = matrix.storage == CellMatrix::Storage::by_cell;
  const std::uint32_t lines = by_cell ? matrix.cells : matrix.features;
  const std::uint32_t index_limit = by_cell ? matrix.features : matrix.cells;
  const std::string_view line_name = by_cell ? "cell" : "gene";
  const std::uint64_t longest_run =
      by_cell ? std::numeric_limits<std::uint32_t>::max() : cell_stream::longest_gene_run;

  const Node indptr = matrix.values.member("indptr");
  const Node index_list = matrix.values.member("indices");
  const Node data = matrix.values.member("data");
  const std::size_t read_ahead = channel.spare() / 4;
  NumberList starts{indptr, channel, 0};
  NumberList indices{index_list, channel, read_ahead};
  NumberList values{data, channel, read_ahead};
  require_integers(starts, indptr);
  require_integers(indices, index_list);
  const std::uint64_t entries = values.length();
  if (indices.length() != entries) {
    damaged(fmt::format("{} has {} numbers, but {} has {}", index_list.path(), indices.length(),
                        data.path(), entries));
  }
  if (starts.length() != std::uint64_t{lines} + 1) {
    damaged(fmt::format("{} has {} numbers for {} {}s", indptr.path(), starts.length(), lines,
                        line_name));
  }
  if (starts.next_integer() != 0) damaged(indptr.path() + " does not start at 0");

  RunWriter writer{matrix, values.type(), channel};
  std::uint64_t done = 0;
  for (std::uint32_t line = 0; line < lines; ++line) {
    const std::uint64_t end = starts.next_integer();
    if (end < done || end > entries || (by_cell && end - done > longest_run)) {
      damaged(fmt::format("{} goes from {} to {} at {} {}, and there are {} entries", indptr.path(),
                          done, static_cast<std::int64_t>(end), line_name, line, entries));
    }
    while (done < end) {
      const std::size_t count = std::min(end - done, longest_run);
      writer.reserve(count);
      values.read(count, writer.values());
      if (!indices.read_indices({writer.indices(), count}, index_limit)) {
        damaged(fmt::format("{} has an index outside 0 to {} at {} {}", index_list.path(),
                            index_limit - 1, line_name, line));
      }
      done += count;
      channel.set_progress(done, entries);
      writer.write(line, count);
    }
  }
  if (done != entries)
    damaged(fmt::format("{} ends at {}, but there are {} entries", indptr.path(), done, entries));
}

}  // namespace weir::hdf5
