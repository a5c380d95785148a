#include <algorithm>

#include <weir/operators/regression/intake/keep_rows.hpp>

namespace weir {
namespace {

/// Visits the usable rows in their KeptLayout, a block at a time.
void each_kept_slab(const Batch& batch, const PreparedRows& prepared,
                    const std::function<void(const MatrixIn&)>& visit) {
  const RowBinding& binding = *prepared.binding;
  const KeptLayout layout{prepared.keys.cols(), std::ssize(binding.text_columns())};
  const std::size_t records = batch.records() + batch.empty_rows;
  const Index width = layout.first_slot() + binding.slots();
  Matrix rows(width, std::min(rows_in_table_block(to_size(width)), records));
  Panel panel;
  panel.reshape(to_size(binding.slots()), to_size(layout.factors), rows.cols());
  for (std::size_t record = 0; record < records; panel.rows = 0) {
    const std::size_t next = binding.append(batch, prepared.screening, record, panel);
    for (Index row = 0; record < next; ++record) {
      if (!prepared.screening.is_usable(record)) continue;
      double* out = rows.col(row).data();
      const Index listed = to_index(std::min(record, batch.records()));
      for (Index key = 0; key < layout.keys; ++key) *out++ = prepared.keys(listed, key);
      if (layout.factors > 0) {
        set_levels(batch, prepared, record, panel, row);
        out = std::ranges::copy(panel.levels_of(row), out).out;
        out = std::ranges::copy(panel.level_values_of(row), out).out;
      }
      const double* const values = panel.values.col(row++).data();
      for (Index slot = 0; slot < binding.slots(); ++slot) out[slot] = values[slot];
    }
    if (panel.rows > 0) visit(rows.leftCols(panel.rows));
  }
}

void keep_slab(KeptRows& kept, const MatrixIn& rows) {
  Buffer<std::byte> blocks;
  encode_table(rows, blocks);
  kept.append(blocks);
}

/// From the KeptLayout of single rows to that of GroupMeans.
void spread_levels(const MatrixIn& rows, KeptLayout layout, Eigen::Ref<Matrix> spread) {
  constexpr Index first = GroupMeans::layout.first_slot();
  const Index dense = rows.rows() - layout.first_slot();
  for (Index row = 0; row < rows.cols(); ++row) {
    const double* const from = rows.col(row).data();
    double* const to = spread.col(row).data();
    to[0] = from[0];
    to[1] = 1;
    for (Index slot = 0; first + slot < spread.rows(); ++slot)
      to[first + slot] = slot < dense ? from[layout.first_slot() + slot] : 0;
    for (Index factor = 0; factor < layout.factors; ++factor) {
      to[first + static_cast<Index>(from[layout.first_level() + factor])] =
          from[layout.first_level_value() + factor];
    }
  }
}

}  // namespace

void encode_for_keeping(const Batch& batch, PreparedRows& prepared) {
  prepared.is_encoded =
      batch.schema->layout == Layout::table && prepared.binding->text_columns().empty();
  if (!prepared.is_encoded) return;
  prepared.kept_blocks.clear();
  each_kept_slab(batch, prepared,
                 [&](const MatrixIn& rows) { encode_table(rows, prepared.kept_blocks); });
}

void keep_rows(RegressionState& state, const Batch& batch, const PreparedRows& prepared) {
  KeptRows& kept = state.kept.value();
  if (prepared.is_encoded) {
    kept.append(prepared.kept_blocks);
  } else {
    each_kept_slab(batch, prepared, [&](const MatrixIn& rows) { keep_slab(kept, rows); });
  }
}

void add_to_group_means(RegressionState& state, const Batch& batch, const PreparedRows& prepared) {
  GroupMeans& means = state.group_means.value();
  const auto slots = std::ssize(state.design.slots);
  const KeptLayout layout{1, to_index(state.design.factors())};
  Matrix spread(GroupMeans::layout.first_slot() + slots, rows_in_table_block(to_size(slots)));
  each_kept_slab(batch, prepared, [&](const MatrixIn& rows) {
    for (Index first = 0, count = 0; first < rows.cols(); first += count) {
      count = std::min(rows.cols() - first, spread.cols());
      if (means.room(slots) < to_size(count)) {
        means.each_slab([&](const MatrixIn& groups) { keep_slab(state.kept.value(), groups); });
        means.clear();
        count = std::min(count, to_index(means.room(slots)));
      }
      spread_levels(rows.middleCols(first, count), layout, spread);
      means.add(spread.leftCols(count));
      state.sums.add(spread.bottomLeftCorner(slots, count), state.design);
    }
  });
}

}  // namespace weir
