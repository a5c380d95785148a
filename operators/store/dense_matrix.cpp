#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/operators/store/stored_matrix.hpp>

namespace weir {
namespace {

/// y += (L + Lᴴ) x, for the entries of L in one block.
class BlockProduct {
 public:
  BlockProduct(const HalfRule& rule, std::uint64_t first_id, std::size_t order, const double* x,
               double* y)
      : rule_{rule}, first_id_{first_id}, order_{order}, x_{x}, y_{y} {}

  void operator()(const Block& block, std::uint64_t /*first_entry*/) {
    if (block.has_runs() && !rule_.complex) {
      add_runs(block);
    } else if (!block.has_names()) {
      add_each(block);
    }
  }

 private:
  void add_each(const Block& block) {
    block.decode(list_);
    rule_.apply(list_, block.header().symmetry);
    for (std::size_t at = 0; at < list_.entries.size(); ++at) {
      const std::size_t i = list_.entries[at].row - first_id_;
      const std::size_t j = list_.entries[at].column - first_id_;
      const double real = list_.entries[at].value;
      y_[i] += real * x_[j];
      y_[j] += real * x_[i];
      if (!rule_.complex) continue;
      const double imaginary = list_.imaginary[at];
      y_[i] -= imaginary * x_[order_ + j];
      y_[j] += imaginary * x_[order_ + i];
      y_[order_ + i] += real * x_[order_ + j] + imaginary * x_[j];
      y_[order_ + j] += real * x_[order_ + i] - imaginary * x_[i];
    }
  }

  // A run along row i and one down column i do the same.
  void add_runs(const Block& block) {
    const BlockHeader& header = block.header();
    const double on = block.weight() * rule_.factor(header.symmetry, true);
    const double off = block.weight() * rule_.factor(header.symmetry, false);
    const bool along_rows = header.positions == Positions::row_runs;
    const double* values = block.values(values_).data();
    for (const Run& run : block.runs()) {
      const std::size_t i = (along_rows ? run.row : run.column) - first_id_;
      const std::size_t first = (along_rows ? run.column : run.row) - first_id_;
      y_[i] += off * dot(run.length, values, x_ + first);
      axpy(run.length, off * x_[i], values, y_ + first);
      if (i - first < run.length) y_[i] += 2 * (on - off) * values[i - first] * x_[i];
      values += run.length;
    }
  }

  HalfRule rule_;
  std::uint64_t first_id_;
  std::size_t order_;
  const double* x_;
  double* y_;
  Buffer<double> values_;
  EntryList list_;
};

}  // namespace

bool is_dense(const EntryStore& store, std::uint64_t first_id, std::uint64_t order) {
  const EntryStore::Totals& totals = store.totals();
  const auto entries = static_cast<double>(totals.entries);
  const double filled = entries / square(static_cast<double>(order));
  // Tiles add repeats up, and leave out rows that have no entries.
  return totals.ids.lowest >= first_id && totals.ids.highest - first_id < order && filled >= 0.25 &&
         filled <= 2 && static_cast<double>(totals.entries_in_runs) >= 0.9 * entries;
}

StoredMatrix dense_matrix(const EntryStore& store, const HalfRule& rule, std::uint64_t first_id,
                          std::uint64_t order, const Workspace& workspace) {
  const Chunk ids = workspace.allocate(order * sizeof(std::uint64_t));
  std::iota(ids.as<std::uint64_t>().begin(), ids.as<std::uint64_t>().end(), first_id);
  const std::size_t planes = rule.complex ? 2 : 1;
  const Chunk room = workspace.allocate(workspace.lanes() * planes * order * sizeof(double));
  // Lanczos checks in between its products, where it has something to show.
  Workspace sweeping = workspace;
  sweeping.proceed = nullptr;
  const auto multiply = [&store, rule, first_id, order, room, sweeping](const Chunk& x,
                                                                        const Chunk& y) {
    const auto lanes = to_index(std::min(sweeping.lanes(), store.segment_count()));
    Eigen::Map<Matrix> sums{room.as<double>().data(), std::ssize(y.as<double>()), lanes};
    sums.setZero();
    store.sweep(sweeping, [&](std::size_t lane) {
      return BlockProduct{rule, first_id, order, x.as<double>().data(),
                          sums.col(to_index(lane)).data()};
    });
    Eigen::Map<Vector> product = as_vector(y.as<double>());
    product = sums.col(0);
    for (Index lane = 1; lane < lanes; ++lane) product += sums.col(lane);
  };
  return {.product = {.order = to_index(order), .planes = to_index(planes), .multiply = multiply},
          .ids = ids,
          .order_by_id = [](const Chunk&) {}};
}

}  // namespace weir
