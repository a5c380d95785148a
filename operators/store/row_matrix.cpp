#include <algorithm>
#include <array>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/store/row_matrix.hpp>

namespace weir {
namespace {

// Each lane has a sum to clear and to add up, which should stay a small part of its work.
constexpr std::size_t least_entries_per_summed_cell = 8;
constexpr std::size_t least_lanes = 2;
constexpr std::size_t least_stripe = 16384;

/// The columns of a row, where vectors are too long for a core's own cache. Those of later rows
/// follow them in the block, and tell what to fetch ahead.
struct FarColumns {
  // Only one entry in five or so misses the cache, so the lead has to be long.
  static constexpr std::size_t lead = 384;
  static constexpr std::uint64_t least_range = 1U << 17U;

  std::size_t operator[](std::size_t at) const { return columns[at]; }

  const std::uint32_t* columns;
  std::size_t last;  ///< The place of the block's last entry.
};

template <typename Columns>
void fetch_ahead(const Columns& /*columns*/, std::size_t /*at*/, const double* /*vector*/) {}

void fetch_ahead(const FarColumns& columns, std::size_t at, const double* vector) {
  __builtin_prefetch(vector + columns[std::min(at + FarColumns::lead, columns.last)], 0, 2);
}

// Several sums hide the latency of the additions, and let a dense row be vectorised.
template <typename Columns, typename Values>
double row_times(std::size_t count, Columns columns, Values values, const double* x) {
  constexpr std::size_t ways = std::is_same_v<Columns, AllColumns> ? 16 : 4;
  std::array<double, ways> sums{};
  std::size_t at = 0;
  for (; at + ways <= count; at += ways) {
    for (std::size_t way = 0; way < ways; ++way) {
      fetch_ahead(columns, at + way, x);
      sums[way] += values[at + way] * x[columns[at + way]];
    }
  }
  double sum = 0;
  for (; at < count; ++at) {
    fetch_ahead(columns, at, x);
    sum += values[at] * x[columns[at]];
  }
  for (const double part : sums) sum += part;
  return sum;
}

template <typename Columns, typename Values>
void add_row(std::size_t count, Columns columns, Values values, double factor,
             double* __restrict y) {
#pragma GCC unroll 4
  for (std::size_t at = 0; at < count; ++at) {
    fetch_ahead(columns, at, y);
    y[columns[at]] += factor * values[at];
  }
}

/// Calls `visit(row, count, columns, values, offset)` for the part of each row that lies in the
/// stripe. A column plus the offset is its place there.
template <typename Visit>
void each_row_in(const Block& block, IdRange stripe, const Visit& visit) {
  const RowBlock rows{block};
  const BlockHeader& header = rows.header;
  if (header.lowest_column >= stripe.first && header.highest_column - stripe.first < stripe.size) {
    run_widest([&, offset = header.lowest_column - stripe.first] {
      const bool far = header.highest_column - header.lowest_column >= FarColumns::least_range;
      std::size_t left = header.count;
      rows.each_row([&](std::size_t row, std::size_t count, auto columns, auto values) {
        if constexpr (std::is_same_v<decltype(columns), const std::uint32_t*>) {
          if (far) {
            visit(row, count, FarColumns{columns, std::exchange(left, left - count) - 1}, values,
                  offset);
            return;
          }
        }
        visit(row, count, columns, values, offset);
      });
    });
    return;
  }
  RowList list;
  rows.decode(1, list);
  for (std::size_t row = 0; row < list.rows(); ++row) {
    const std::span all{list.columns.data() + list.begin_of(row),
                        list.columns.data() + list.ends[row]};
    const std::span inside{std::ranges::lower_bound(all, stripe.first),
                           std::ranges::lower_bound(all, stripe.first + stripe.size)};
    for (std::uint64_t& column : inside) column -= stripe.first;
    visit(list.ids[row] - header.lowest_row, inside.size(), inside.data(),
          list.values.data() + (inside.data() - list.columns.data()), 0);
  }
}

/// The product of x with a partial row.
double partial_times(const Block& block, IdRange stripe, const double* x) {
  double sum = 0;
  each_row_in(block, stripe,
              [&](std::size_t, std::size_t count, auto columns, auto values, std::size_t offset) {
                sum = row_times(count, columns, values, x + offset);
              });
  return block.weight() * sum;
}

std::size_t row_span(const Block& block) {
  return block.header().highest_row - block.header().lowest_row + 1;
}

}  // namespace

std::size_t RowMatrix::least_bytes(std::size_t columns) {
  return (1 + least_lanes) * columns * sizeof(double);
}

RowMatrix::RowMatrix(SharedStore store, IdRange rows, IdRange columns, const Workspace& workspace)
    : store_{std::move(store)}, rows_{rows}, columns_{columns}, workspace_{workspace} {
  const std::size_t width = std::max<std::size_t>(columns.size, 1);
  const std::size_t cells = workspace.free() / 2 / sizeof(double);
  const std::size_t useful = store_->totals().entries / (least_entries_per_summed_cell * width);
  workspace_ = workspace.with_lanes(std::max(std::min(useful, cells / 4 / width), least_lanes));
  // The solvers check in between their products, where they have something to show.
  workspace_.proceed = nullptr;
  const std::size_t vectors = 1 + workspace_.lanes();
  stripe_ = pieces_in(width, pieces_in(width, std::max(cells / vectors, least_stripe)));
  room_ = workspace.allocate(vectors * stripe_ * sizeof(double));
}

template <typename Visit>
void RowMatrix::each_stripe(const Visit& visit) const {
  for (std::size_t first = 0; first < columns_.size; first += stripe_)
    visit(IdRange{columns_.first + first, std::min<std::uint64_t>(stripe_, columns_.size - first)});
}

std::span<const double> RowMatrix::hold(const Chunk& x, IdRange stripe) const {
  const std::size_t first = stripe.first - columns_.first;
  if (x.in_memory()) return x.as<double>().subspan(first, stripe.size);
  const std::span held = room_.as<double>().first(stripe.size);
  x.read(first, held);
  return held;
}

template <typename AddBlock>
void RowMatrix::sum_over_blocks(IdRange stripe, const Chunk& y, const AddBlock& add_block) const {
  const std::size_t lanes = std::clamp<std::size_t>(store_->segment_count(), 1, workspace_.lanes());
  const auto sum_of = [&](std::size_t lane) {
    return room_.as<double>().subspan((1 + lane) * stripe_, stripe.size);
  };
  parallel_for(lanes, [&](std::size_t lane) { std::ranges::fill(sum_of(lane), 0); });
  store_->sweep(workspace_, [&](std::size_t lane) {
    return [&, sum = sum_of(lane).data()](const Block& block, std::uint64_t /*first_entry*/) {
      if (!block.has_names()) add_block(block, sum);
    };
  });
  parallel_for(pieces_in(stripe.size, stretch_length), [&](std::size_t piece) {
    const std::size_t first = piece * stretch_length;
    const std::size_t count = std::min<std::size_t>(stretch_length, stripe.size - first);
    const std::span total = sum_of(0).subspan(first, count);
    for (std::size_t lane = 1; lane < lanes; ++lane)
      as_vector(total) += as_vector(sum_of(lane).subspan(first, count));
    y.write(stripe.first - columns_.first + first, total);
  });
}

void RowMatrix::times(const Chunk& x, const Chunk& y) const {
  fill(y, 0);
  each_stripe([&](IdRange stripe) {
    const double* const held = hold(x, stripe).data();
    store_->sweep(workspace_, [&](std::size_t) {
      return [&, buffer = Buffer<double>{}](const Block& block, std::uint64_t) mutable {
        if (block.has_names() || block.header().partial != 0) return;
        const std::size_t first = block.header().lowest_row - rows_.first;
        const std::span out = y.view(first, row_span(block), buffer);
        each_row_in(
            block, stripe,
            [&](std::size_t row, std::size_t count, auto columns, auto values, std::size_t offset) {
              out[row] += block.weight() * row_times(count, columns, values, held + offset);
            });
        y.write(first, out);
      };
    });
    const PartialSums partial{*store_, workspace_, [&](const Block& block) {
                                return partial_times(block, stripe, held);
                              }};
    Buffer<double> buffer;
    for (const auto& [row, sum] : partial.sums) {
      const std::span out = y.view(row - rows_.first, 1, buffer);
      out.front() += sum;
      y.write(row - rows_.first, out);
    }
  });
}

void RowMatrix::transposed_times(const Chunk& x, const Chunk& y) const {
  each_stripe([&](IdRange stripe) {
    sum_over_blocks(stripe, y, [&](const Block& block, double* sum) {
      Buffer<double> buffer;
      const std::span in = x.view(block.header().lowest_row - rows_.first, row_span(block), buffer);
      each_row_in(
          block, stripe,
          [&](std::size_t row, std::size_t count, auto columns, auto values, std::size_t offset) {
            add_row(count, columns, values, block.weight() * in[row], sum + offset);
          });
    });
  });
}

void RowMatrix::gram_times(const Chunk& x, const Chunk& y) const {
  if (has_stripes()) {
    const Chunk between = make_vector(workspace_, rows_.size);
    times(x, between);
    transposed_times(between, y);
    return;
  }
  const double* const held = hold(x, columns_).data();
  const PartialSums partial{*store_, workspace_, [&](const Block& block) {
                              return partial_times(block, columns_, held);
                            }};
  sum_over_blocks(columns_, y, [&](const Block& block, double* sum) {
    const double weight = block.weight();
    const bool whole = block.header().partial == 0;
    const double known = whole ? 0 : partial.of(block.header().lowest_row);
    each_row_in(block, columns_,
                [&](std::size_t, std::size_t count, auto columns, auto values, std::size_t offset) {
                  const double product =
                      whole ? weight * row_times(count, columns, values, held + offset) : known;
                  add_row(count, columns, values, weight * product, sum + offset);
                });
  });
}

}  // namespace weir
