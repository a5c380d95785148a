#include <algorithm>
#include <cmath>

#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/kept/key_sums.hpp>

namespace weir {
namespace {

constexpr std::size_t least_keys_in_table = 16;
constexpr std::size_t most_sum_buckets = 1024;
constexpr std::size_t rows_in_piece_of_sums = 64;

// The rest holds what has been dealt out.
std::size_t working_bytes(std::size_t bytes) { return bytes / 3 * 2; }

// Three quarters of a lane's bytes are for its table, whose cells may have room for twice as many.
std::size_t keys_in_table(Index width, std::size_t lane_bytes) {
  const std::size_t each = KeyIndex::bytes_per_key + 2 * to_size(width + 1) * sizeof(double);
  return std::max(lane_bytes / 4 * 3 / each, least_keys_in_table);
}

KeyBuckets::Shape shape_for_sums(Index width, std::uint64_t rows, std::size_t lanes,
                                 std::size_t lane_bytes) {
  const std::size_t waiting = lane_bytes / 4 / (to_size(width + 1) * sizeof(double));
  const std::size_t buckets =
      std::clamp<std::size_t>(std::min<std::size_t>(rows / keys_in_table(width, lane_bytes),
                                                    waiting / rows_in_piece_of_sums),
                              lanes, std::max(lanes, most_sum_buckets));
  return {.width = width + 1,
          .buckets = buckets,
          .lanes = lanes,
          .piece_rows = to_index(waiting / buckets)};
}

}  // namespace

double* KeySums::Table::sums_of(double key, Index width) {
  const std::size_t first = keys.insert(key_bits(key)) * to_size(width + 1);
  if (first == cells.size()) {
    cells.resize(first + to_size(width + 1));
    cells[first] = key;
  }
  return &cells[first + 1];
}

Eigen::Map<const Matrix> KeySums::Table::rows(Index width) const {
  return {cells.data(), width + 1, to_index(keys.size())};
}

KeySums::KeySums(Index width, std::uint64_t rows, std::size_t lanes, std::size_t bytes,
                 const Workspace& workspace)
    : width_{width},
      most_keys_{keys_in_table(width, working_bytes(bytes) / lanes)},
      lease_{workspace.lease(working_bytes(bytes))},
      tables_(lanes),
      buckets_{shape_for_sums(width, rows, lanes, working_bytes(bytes) / lanes), workspace,
               bytes - working_bytes(bytes)} {}

void KeySums::add(std::size_t lane, std::span<const double> keys, const MatrixIn& vectors,
                  const VectorIn& factors) {
  Table& table = tables_[lane];
  const Index width = width_;
  for (Index at = 0; at < vectors.cols(); ++at) {
    if (std::isnan(keys[to_size(at)])) continue;
    double* const sums = table.sums_of(keys[to_size(at)], width);
    const double* const own = vectors.col(at).data();
    const double factor = factors(at);
    for (Index column = 0; column < width; ++column) sums[column] += factor * own[column];
    if (table.keys.size() == most_keys_) deal_out(lane);
  }
}

void KeySums::deal_out(std::size_t lane) {
  buckets_.add(lane, tables_[lane].rows(width_));
  tables_[lane] = {};
}

void KeySums::drain(const std::function<void(std::size_t, const MatrixIn&)>& visit) && {
  const std::size_t lanes = tables_.size();
  parallel_for(lanes, [&](std::size_t lane) {
    deal_out(lane);
    buckets_.finish(lane);
  });
  parallel_for(lanes, [&](std::size_t lane) {
    Table& table = tables_[lane];
    const auto take = [&](const Eigen::Ref<Matrix>& rows) {
      for (const auto& row : rows.colwise())
        Eigen::Map<Vector>{table.sums_of(row(0), width_), width_} += row.tail(width_);
    };
    const auto pass_on = [&] {
      if (table.keys.size() > 0) visit(lane, table.rows(width_).bottomRows(width_));
      table = {};
    };
    for (std::size_t bucket = lane; bucket < buckets_.size(); bucket += lanes)
      buckets_.in_rounds(bucket, most_keys_, take, pass_on);
  });
}

}  // namespace weir
