#include <limits>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/eigen/intake/edge_census.hpp>
#include <weir/operators/eigen/summary/listing_size.hpp>
#include <weir/operators/eigen/summary/summary.hpp>
#include <weir/operators/migration.hpp>
#include <weir/operators/pca/pca_state.hpp>
#include <weir/operators/regression/intake/matrix_inputs.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/rows/group_keys.hpp>

// Each step takes a snapshot to the next format. The numbers here are those of the old formats.
//
// Format 1 worked the sizes of its tables out from the budget, and kept an exact matrix in the core
// or as a dense triangle. Format 2 had the diagonal inside its sketches, where it stays, and did
// not count its rows. Format 3 had no census of edges, knew nothing of coarse rounding, counted the
// features of LIBSVM as they came, added up the entries of all inputs of a regression, and held the
// rows of a PCA transformed, in arrays of their own. Format 4 knew its clusters by name.
namespace weir {
namespace {

constexpr std::size_t bytes_per_mass_cell = 8;
constexpr std::size_t bytes_per_bit_bucket = std::size_t{3} * 32 * 65 * 8;
constexpr std::size_t blocks_of_scan = 12;

std::uint64_t count_in(const Snapshot& snapshot, const std::string& array, std::size_t bytes_each) {
  return snapshot.arrays.contains(array) ? snapshot.arrays.at(array).size() / bytes_each : 0;
}

/// The real parts of L's lower triangle row by row, and then any imaginary parts.
void store_triangle(const Snapshot& saved, const HalfRule& rule, EntryStore& store) {
  const std::uint64_t order = saved.fact("order");
  const std::uint64_t first_id = saved.fact("first id");
  Snapshot::expect(order > 0 && order < 1U << 24U && first_id <= 1, "order");
  const std::size_t plane = order * (order + 1) / 2;
  const auto cells = saved.array("dense matrix", rule.complex ? 2 * plane : plane);
  EntryList list;
  for (std::size_t row = 0, at = 0; row < order; ++row) {
    for (std::size_t column = 0; column <= row; ++column, ++at) {
      list.entries.push_back({first_id + row, first_id + column, cells[at]});
      if (rule.complex) list.imaginary.push_back(cells[plane + at]);
    }
    if (list.entries.size() < most_block_entries / 2 && row + 1 < order) continue;
    append_halves(store, rule, list);
    list = {};
  }
}

void move_to_store(Snapshot& snapshot, const EigenOptions& options) {
  const HalfRule rule{.complex = snapshot.fact("planes") == 2, .times_i = options.times_i};
  EntryStore store{std::numeric_limits<std::size_t>::max() / 2, nullptr};
  if (snapshot.arrays.contains("dense matrix")) store_triangle(snapshot, rule, store);
  const HalfEntries kept{snapshot.array<Entry>("core"), snapshot.array("core imaginary")};
  Snapshot::expect(kept.imaginary.size() == (rule.complex ? kept.size() : 0), "core imaginary");
  store_core(kept, NameStore::load(snapshot), rule, Keys{options.seed}, store);
  store.save(snapshot);
}

void eigs_from_format_1(Snapshot& snapshot) {
  const EigenOptions options = load_options<EigenOptions>(snapshot);
  const bool alone = options.method == EigenMethod::sketch;
  snapshot.facts["dense"] = std::uint64_t{snapshot.arrays.contains("dense matrix")};
  snapshot.facts["scratch failure"] = "";
  if (snapshot.fact("planes") == 0) return;
  if (!alone && snapshot.fact("evictions") == 0) {
    move_to_store(snapshot, options);
    return;
  }
  const std::size_t rows = snapshot.fact("sketch rows");
  const std::size_t blocks = options.locator == Locator::scan ? blocks_of_scan : 2;
  EigenShape{blocks, rows / blocks, alone ? rows / 4 : 0,
             count_in(snapshot, "bit tests", bytes_per_bit_bucket),
             count_in(snapshot, "row masses", bytes_per_mass_cell)}
      .save(snapshot);
}

void pca_from_format_1(Snapshot& snapshot) {
  if (!snapshot.arrays.contains("sketch")) return;
  snapshot.facts["sketch width"] = count_in(snapshot, "sketch sums", sizeof(double)) / 2;
  snapshot.facts["check width"] = count_in(snapshot, "check sketch sums", sizeof(double)) / 2;
  snapshot.facts["mass cells"] = count_in(snapshot, "row masses", bytes_per_mass_cell);
}

constexpr std::size_t mass_cells_per_core_diagonal_cell = 8;
constexpr std::size_t most_diagonal_cells = std::size_t{1} << 22U;

void add_empty_diagonal(Snapshot& snapshot) {
  snapshot.arrays["diagonal"] = {};
  snapshot.facts["trace"] = 0.0;
}

/// Counts that were not kept are taken to be as large as they can be.
void add_count(Snapshot& snapshot, const std::string& name, std::uint64_t most) {
  snapshot.own(name, DistinctCount::of_unknown(static_cast<double>(most), Random{most}).ranks());
}

void eigs_from_format_2(Snapshot& snapshot) {
  const std::uint64_t entries = snapshot.fact("entries");
  const bool stored = EntryStore::saved_in(snapshot);
  ListingSize{.entries = stored ? entries : 0, .bytes = stored_bytes(snapshot), .mixed = true}.save(
      snapshot);
  const bool named = count_in(snapshot, "name text", 1) > 0;
  add_count(snapshot, "name pieces", named && !stored ? 2 * entries : 0);
  if (stored || snapshot.fact("planes") == 0) return;

  // A core gets the table that a new one of its shape has, so that the two still merge.
  const EigenOptions options = load_options<EigenOptions>(snapshot);
  const bool apart = options.method != EigenMethod::sketch && options.locator != Locator::scan;
  snapshot.facts["diagonal cells"] =
      apart ? std::min(snapshot.fact("mass cells") / mass_cells_per_core_diagonal_cell,
                       most_diagonal_cells)
            : 0;
  add_empty_diagonal(snapshot);
  const std::uint64_t order = snapshot.fact("order");
  add_count(snapshot, "distinct rows", order > 0 ? std::min(order, 2 * entries) : 2 * entries);
  add_count(snapshot, "distinct positions", entries);
}

void pca_from_format_2(Snapshot& snapshot) {
  if (!snapshot.arrays.contains("sketch")) return;
  add_empty_diagonal(snapshot);
  const std::uint64_t entries = snapshot.fact("entries");
  const std::uint64_t width = snapshot.fact("width");
  add_count(snapshot, "distinct rows", width > 0 ? std::min(width, entries) : entries);
}

void eigs_from_format_3(Snapshot& snapshot) {
  EdgeCensus{}.save(snapshot);
  snapshot.facts["edge census"] = std::uint64_t{snapshot.fact("edge lists") == 0};
  snapshot.facts["two sides"] = std::uint64_t{0};
  snapshot.facts["rounding"] = 0.0;
  snapshot.facts["subtracted entries"] = std::uint64_t{0};
}

Numbering numbering_of_format_3(const Snapshot& snapshot) {
  const std::size_t columns = snapshot.fact<std::vector<std::string>>("columns").size();
  const std::uint64_t width = columns > 0 ? columns : snapshot.fact("width");
  if (width > 0) return {snapshot.fact("first id"), true, width};
  Numbering numbering;
  if (snapshot.arrays.contains("keys")) {
    const Keys keys{snapshot.parameter("seed")};
    for (const std::uint64_t key : snapshot.array<std::uint64_t>("keys"))
      numbering.include_id(keys.id(key));
  }
  return numbering;
}

/// Gives a sparse row values from which the steps make the same ones again. What was not selected
/// of a total goes to one further feature.
void undo_steps(std::vector<Entry>& row, const PcaOptions& options, std::uint64_t spare_id) {
  double total = 0;
  for (Entry& entry : row) {
    if (options.preprocessing.log1p) entry.value = std::expm1(entry.value);
    total += std::abs(entry.value);
  }
  if (options.preprocessing.normalize && !options.features.empty() && total > 0)
    row.push_back({0, spare_id, std::max(normalized_total - total, 0.0)});
}

void move_rows_to_store(Snapshot& snapshot) {
  const auto options = load_options<PcaOptions>(snapshot);
  const Keys keys{options.seed};
  const auto& columns = snapshot.fact<std::vector<std::string>>("columns");
  KeyIndex places;
  for (const std::string& name : columns) places.insert(PcaState::key_of(keys, name));
  const auto id_of = [&](std::uint64_t key) -> std::uint64_t {
    return columns.empty() ? keys.id(key) : places.find(key);
  };
  const auto feature_keys = snapshot.array<std::uint64_t>("keys");
  const auto indices = snapshot.array<std::uint32_t>("row indices");
  const auto values = snapshot.array("row values", indices.size());
  const auto ends = snapshot.array<std::uint32_t>("row ends");
  const auto shifts = snapshot.array<Feature>("shifts");
  Snapshot::expect(ends.size() <= snapshot.fact("rows"), "rows");

  EntryStore store{std::numeric_limits<std::size_t>::max() / 2, nullptr};
  RowList rows;
  Buffer<std::byte> blocks;
  std::vector<Entry> row;
  for (std::size_t number = 0, at = 0; number < ends.size(); ++number, row.clear()) {
    for (; at < ends[number]; ++at) {
      Snapshot::expect(at < indices.size() && indices[at] < feature_keys.size(), "row indices");
      row.push_back({0, id_of(feature_keys[indices[at]]), values[at]});
    }
    if (columns.empty()) {
      for (const Feature& shift : shifts) row.push_back({0, id_of(shift.key), shift.value});
      combine_repeats(row);
      undo_steps(row, options, std::numeric_limits<std::uint32_t>::max());
    } else if (row.empty()) {
      row.push_back({0, 0, 0});
    }
    rows.add_row(number, row);
    if (rows.values.size() < most_block_entries && number + 1 < ends.size()) continue;
    encode_rows(rows, blocks);
    each_block(blocks, [&](const Block& block) { store.append(block); });
    rows.clear();
    blocks.clear();
  }
  store.save(snapshot);
  SampleNumbers{0, snapshot.fact("rows")}.save(snapshot);
  snapshot.facts["whole rows"] = std::uint64_t{1};
  if (columns.empty()) snapshot.arrays["shifts"] = {};
}

void pca_from_format_3(Snapshot& snapshot) {
  using Names = std::vector<std::string>;
  snapshot.arrays["roundings"] = {};
  snapshot.facts.insert({{"feature names", Names{}},
                         {"totalled columns", std::uint64_t{0}},
                         {"has missing", std::uint64_t{0}},
                         {"earlier dropped rows", snapshot.fact("dropped rows")}});
  numbering_of_format_3(snapshot).save(snapshot);
  if (snapshot.arrays.contains("row ends")) move_rows_to_store(snapshot);
}

void regress_from_format_3(Snapshot& snapshot) {
  constexpr std::uint64_t growing_design = 2;
  constexpr std::uint64_t design_of_entries = 3;
  const std::size_t slots = count_in(snapshot, "shifts", sizeof(double));
  const auto& features = snapshot.fact<std::vector<std::string>>("features");
  snapshot.own("roundings", std::vector<double>(slots));
  snapshot.facts["level order"] = std::vector<std::string>{};
  snapshot.own("level order sizes", std::vector<std::uint32_t>(features.size()));
  Numbering numbering;
  if (snapshot.fact("design") == growing_design) {
    for (const std::string& name : features) numbering.include_id(feature_id(name));
  }
  numbering.save(snapshot);
  MatrixInputs matrices;
  if (snapshot.fact("design") == design_of_entries) {
    matrices.inputs.push_back({0, std::max(snapshot.fact("declared rows"), snapshot.fact("rows")),
                               snapshot.fact("rows")});
    snapshot.facts["combine"] = std::uint64_t{1};
  }
  matrices.save(snapshot);
  snapshot.facts["rows may wait"] = std::uint64_t{1};
}

void regress_from_format_4(Snapshot& snapshot) {
  using Names = std::vector<std::string>;
  const auto categorical = snapshot.array<std::uint8_t>("categorical");
  snapshot.facts["term parts"] =
      Names(categorical.size() - to_size(std::ranges::count(categorical, 0)), "0");
  if (!snapshot.facts.contains("clusters")) return;
  std::vector<double> keys;
  for (const std::string& name : snapshot.fact<Names>("clusters")) {
    // A numeric column's values were spelled with 19 digits.
    const double number = whole_text_number(name).value_or(longest_exact_id);
    const bool spelled =
        std::abs(number) < longest_exact_id && fmt::format("{:.19g}", number) == name;
    keys.push_back(spelled ? number + 0.0 : key_of(name));
  }
  snapshot.own("cluster keys", std::move(keys));
  snapshot.facts["cluster slots"] = std::uint64_t{count_in(snapshot, "shifts", sizeof(double))};
}

}  // namespace

Snapshot migrate_options(const Snapshot& saved) {
  using Names = std::vector<std::string>;
  Snapshot snapshot = saved;
  // The option named one column, commas and all.
  if (saved.kind == RegressionSketch::kind && saved.version <= 4 &&
      saved.parameters.contains("cluster") &&
      saved.parameter<std::string>("cluster").find(',') != std::string::npos)
    snapshot.parameters["cluster"] = '`' + saved.parameter<std::string>("cluster") + '`';
  if (saved.kind != PcaSketch::kind || saved.version > 3) return snapshot;
  // Of a table with a header, only the features were read, and so only they made a row's total.
  const auto& columns = saved.fact<Names>("columns");
  if (saved.parameter("normalize") != 0 && !saved.parameter<Names>("features").empty() &&
      !columns.empty() && !position_in_name(columns.front()))
    snapshot.parameters["normalize over"] = std::uint64_t{1};
  return snapshot;
}

Snapshot migrate(const Snapshot& saved) {
  Snapshot snapshot = migrate_options(saved);
  const std::uint32_t version = std::exchange(snapshot.version, state_version);
  if (snapshot.kind == EigenSketch::kind) {
    if (version <= 1) eigs_from_format_1(snapshot);
    if (version <= 2) eigs_from_format_2(snapshot);
    if (version <= 3) eigs_from_format_3(snapshot);
  }
  if (snapshot.kind == PcaSketch::kind) {
    if (version <= 1) pca_from_format_1(snapshot);
    if (version <= 2) pca_from_format_2(snapshot);
    if (version <= 3) pca_from_format_3(snapshot);
  }
  if (snapshot.kind == RegressionSketch::kind) {
    if (version <= 3) regress_from_format_3(snapshot);
    if (version <= 4) regress_from_format_4(snapshot);
  }
  return snapshot;
}

}  // namespace weir
