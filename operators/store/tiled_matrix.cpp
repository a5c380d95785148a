#include <algorithm>
#include <array>
#include <cstring>

#include <weir/engine/memory.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/store/stored_matrix.hpp>
#include <weir/operators/store/tile_builder.hpp>

namespace weir {
namespace {

// Lanczos works on three vectors in each step.
constexpr std::size_t working_vectors = 3;
// How far ahead of a task the disk is asked to read.
constexpr std::size_t pieces_ahead = 16;

/// One plane of x and one of y, from the start of a slab or a group.
struct Side {
  const double* x;
  double* y;
};

/// y_i += v x_j and y_j += Sign v x_i, for each entry.
template <int Sign, typename Value>
void add_entries(std::span<const std::uint32_t> positions, const Value& value, Side rows,
                 Side columns) {
  const std::size_t count = positions.size();
#pragma GCC unroll 4
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t i = positions[at] >> 16U;
    const std::size_t j = positions[at] & 0xffffU;
    const double to_row = value(at) * columns.x[j];
    const double to_column = value(at) * rows.x[i];
    rows.y[i] += to_row;
    columns.y[j] += Sign * to_column;
  }
}

template <int Sign, int Factor>
void add_run(const TileRun& run, const std::byte* body, Side rows, Side columns) {
  const std::span positions{reinterpret_cast<const std::uint32_t*>(body), run.count};
  const std::byte* const values = body + run.position_bytes();
  if (run.form == ValueForm::constant) {
    const double constant = Factor * run.constant;
    add_entries<Sign>(positions, [=](std::size_t) { return constant; }, rows, columns);
  } else if (run.form == ValueForm::single) {
    const auto* const floats = reinterpret_cast<const float*>(values);
    add_entries<Sign>(
        positions, [=](std::size_t at) { return Factor * double{floats[at]}; }, rows, columns);
  } else {
    const auto* const doubles = reinterpret_cast<const double*>(values);
    add_entries<Sign>(
        positions, [=](std::size_t at) { return Factor * doubles[at]; }, rows, columns);
  }
}

/// The planes of x and y within one stripe, wherever the vectors lie.
class Stripe {
 public:
  Stripe(const TileLayout& layout, std::size_t planes, const Chunk& x, const Chunk& y,
         std::span<double> room)
      : layout_{layout}, planes_{planes}, whole_x_{x}, whole_y_{y}, room_{room} {}

  /// y is read only if it is `begun`.
  void load(std::size_t stripe, bool begun) {
    index = stripe;
    const auto load_part = [&](std::size_t part) {
      const std::size_t plane = part / 2;
      const Chunk& whole = part % 2 == 0 ? whole_x_ : whole_y_;
      const std::size_t size = layout_.stripe_size(stripe);
      const std::span<double> own = whole.in_memory()
                                        ? whole.as<double>().subspan(offset(plane), size)
                                        : room_.subspan(part * layout_.stripe_size(0), size);
      (part % 2 == 0 ? x_ : y_).at(plane) = own;
      if (part % 2 == 0 || begun) whole.read(offset(plane), own);
    };
    if (begun) {
      parallel_for(2 * planes_, load_part);
    } else {
      for (std::size_t part = 0; part < 2 * planes_; ++part) load_part(part);
    }
  }

  void clear_y(std::size_t group) const {
    for (std::size_t plane = 0; plane < planes_; ++plane) {
      std::fill(y_.at(plane).data() + layout_.group_start(index, group),
                y_.at(plane).data() + layout_.group_start(index, group + 1), 0);
    }
  }

  void store_y() const {
    for (std::size_t plane = 0; plane < planes_; ++plane)
      whole_y_.write(offset(plane), y_.at(plane));
  }

  [[nodiscard]] Side side(std::size_t group, std::size_t slab, std::size_t x_plane,
                          std::size_t y_plane) const {
    const std::size_t start = layout_.group_start(index, group) + (slab << TileLayout::slab_bits);
    return {x_.at(x_plane).data() + start, y_.at(y_plane).data() + start};
  }

  std::size_t index = 0;

 private:
  [[nodiscard]] std::size_t offset(std::size_t plane) const {
    return plane * layout_.rows() + layout_.stripe_start(index);
  }

  const TileLayout& layout_;
  std::size_t planes_;
  const Chunk& whole_x_;
  const Chunk& whole_y_;
  std::span<double> room_;
  std::array<std::span<double>, 2> x_;
  std::array<std::span<double>, 2> y_;
};

class Tiles {
 public:
  Tiles(TileLayout layout, std::size_t planes, std::vector<TilePiece> pieces, Workspace workspace)
      : layout_{layout},
        planes_{planes},
        pieces_{std::move(pieces)},
        workspace_{std::move(workspace)} {
    if (layout_.stripes() > 1)
      room_ = workspace_.allocate(4 * planes_ * layout_.stripe_size(0) * sizeof(double));
  }

  /// With one stripe, the vectors must be in memory.
  void multiply(const Chunk& x, const Chunk& y) const {
    const std::span room = room_.as<double>();
    Stripe rows{layout_, planes_, x, y, room.first(room.size() / 2)};
    Stripe columns{layout_, planes_, x, y, room.last(room.size() / 2)};
    const std::size_t groups = layout_.groups();
    // In round d, each group g meets the group g XOR d, so no two tasks add to the same rows.
    for (std::size_t stripe = 0; stripe < layout_.stripes(); ++stripe) {
      rows.load(stripe, false);
      parallel_for(groups, [&](std::size_t group) {
        rows.clear_y(group);
        run_task(rows, group, rows, group);
      });
      for (std::size_t round = 1; round < groups; ++round) {
        const std::size_t bit = std::bit_floor(round);
        parallel_for(groups / 2, [&](std::size_t pair) {
          const std::size_t group = pair / bit * 2 * bit + bit + pair % bit;
          run_task(rows, group, rows, group ^ round);
          run_task(rows, group ^ round, rows, group);
        });
      }
      for (std::size_t earlier = 0; earlier < stripe; ++earlier) {
        if (pieces_of(layout_.task(stripe, earlier, 0, 0), groups * groups).empty()) continue;
        columns.load(earlier, true);
        for (std::size_t round = 0; round < groups; ++round)
          parallel_for(groups,
                       [&](std::size_t group) { run_task(rows, group, columns, group ^ round); });
        columns.store_y();
      }
      rows.store_y();
    }
  }

  /// One stripe of one plane is held at a time, and its coordinates are put where they belong.
  void order_by_id(const Chunk& numbers, const Chunk& vector) const {
    constexpr std::size_t block = 16384;
    const std::size_t rows = layout_.rows();
    const Chunk held = layout_.stripes() > 1 ? room_ : workspace_.allocate(rows * sizeof(double));
    for (std::size_t plane = 0; plane < planes_; ++plane) {
      const Chunk own = vector.slice(plane * rows * sizeof(double), rows * sizeof(double));
      const Chunk target = layout_.stripes() > 1 ? Shelf{workspace_, 0}.make(own.size()) : own;
      for (std::size_t stripe = 0; stripe < layout_.stripes(); ++stripe) {
        const std::span source = held.as<double>().first(layout_.stripe_size(stripe));
        own.read(layout_.stripe_start(stripe), source);
        parallel_for(pieces_in(rows, block), [&](std::size_t task) {
          const std::size_t first = task * block;
          Buffer<std::uint32_t> number_buffer;
          Buffer<double> buffer;
          const std::span listed =
              numbers.view(first, std::min(block, rows - first), number_buffer);
          const std::span values = target.blank(first, listed.size(), buffer);
          if (stripe > 0) target.read(first, values);
          for (std::size_t at = 0; at < listed.size(); ++at) {
            const TileLayout::Place place = layout_.place(listed[at]);
            if (place.stripe == stripe)
              values[at] = source[layout_.group_start(stripe, place.group) + place.index];
          }
          target.write(first, values);
        });
      }
      if (layout_.stripes() > 1) target.copy_to(own);
    }
  }

 private:
  [[nodiscard]] std::span<const TilePiece> pieces_of(std::uint64_t task, std::size_t tasks) const {
    const auto from = [&](std::uint64_t first) {
      return std::ranges::lower_bound(pieces_, first, {}, &TilePiece::task);
    };
    return {from(task), from(task + tasks)};
  }

  void run_task(const Stripe& rows, std::size_t row_group, const Stripe& columns,
                std::size_t column_group) const {
    const std::span pieces =
        pieces_of(layout_.task(rows.index, columns.index, row_group, column_group), 1);
    Buffer<std::byte> buffer;
    for (std::size_t at = 0, asked = 0; at < pieces.size(); ++at) {
      for (; asked < std::min(at + pieces_ahead, pieces.size()); ++asked)
        pieces[asked].runs.expect_read();
      std::span<const std::byte> bytes = pieces[at].runs.view(0, pieces[at].runs.size(), buffer);
      while (!bytes.empty()) {
        TileRun run{};
        std::memcpy(&run, bytes.data(), sizeof(run));
        const std::byte* const body = bytes.data() + sizeof(run);
        for (std::size_t plane = 0; plane < planes_; ++plane) {
          // With S the imaginary part of L, iS - iSᵀ takes each plane to the other.
          const std::size_t from = run.imaginary ? 1 - plane : plane;
          const Side row_side = rows.side(row_group, run.row_slab, from, plane);
          const Side column_side = columns.side(column_group, run.column_slab, from, plane);
          if (!run.imaginary) {
            run_widest([&] { add_run<1, 1>(run, body, row_side, column_side); });
          } else if (plane == 0) {
            add_run<-1, -1>(run, body, row_side, column_side);
          } else {
            add_run<-1, 1>(run, body, row_side, column_side);
          }
        }
        bytes = bytes.subspan(run.bytes());
      }
    }
  }

  TileLayout layout_;
  std::size_t planes_;
  std::vector<TilePiece> pieces_;
  Workspace workspace_;
  Chunk room_;  // For two stripes of x and y, if there are several.
};

}  // namespace

StoredMatrix tiled_matrix(const EntryStore& store, const HalfRule& rule, RowNumbers numbers,
                          const Workspace& workspace, std::size_t keep_free,
                          std::size_t more_vectors) {
  const RowIds rows = numbers.rows();
  const std::size_t planes = rule.complex ? 2 : 1;
  const std::size_t vector_bytes = planes * rows.size() * sizeof(double);
  const std::size_t available = workspace.free() + numbers.table_bytes();
  const std::size_t for_vectors = available - std::min(available, keep_free);
  const TileLayout layout{rows.size(), store.totals().entries, planes,
                          for_vectors / (2 + more_vectors) * 2};
  const auto tiles = std::make_shared<const Tiles>(
      layout, planes,
      build_tiles(
          store, rule, std::move(numbers), layout, workspace,
          keep_free + std::min((working_vectors + more_vectors) * vector_bytes, for_vectors)),
      workspace);
  Workspace::tidy_after(store.totals().bytes);
  return {
      .product = {.order = to_index(rows.size()),
                  .planes = to_index(planes),
                  .multiply = [tiles](const Chunk& x, const Chunk& y) { tiles->multiply(x, y); },
                  .takes_scratch = layout.stripes() > 1},
      .ids = rows.ids,
      .order_by_id = [tiles, numbers = rows.numbers](const Chunk& vector) {
        tiles->order_by_id(numbers, vector);
      }};
}

}  // namespace weir
