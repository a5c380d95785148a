#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/regression/intake/keep_rows.hpp>

// The steps that come before a batch is summed: preparing it, and making room for it in the design.
namespace weir {
namespace {

constexpr std::uint64_t most_declared_columns = 1 << 20U;

Design::Kind kind_of(const Schema& schema) {
  if (schema.layout == Layout::entries) return Design::Kind::entries;
  return schema.labelled ? Design::Kind::growing : Design::Kind::table;
}

void require_usable(const RegressionOptions& options, const Schema& schema) {
  if (schema.labelled && (!options.weights.empty() || !options.cluster.empty() ||
                          (!options.target.empty() && options.target != label_name)))
    throw InputError{
        "in LIBSVM rows the target is the label, and there are no weights or clusters"};
  if (schema.layout != Layout::entries) return;
  if (schema.symmetry != Symmetry::general || schema.complex)
    throw InputError{"[X y] must be a real, general matrix"};
  if (!options.weights.empty() || options.partition_by_input)
    throw InputError{"entries in no order cannot be weighted or partitioned by file"};
}

void list_levels(const Batch& batch, PreparedRows& prepared) {
  const std::vector<std::size_t>& columns = prepared.binding->text_columns();
  prepared.levels.clear();
  prepared.level_slots.resize(columns.size());
  if (columns.empty()) return;
  for (std::size_t factor = 0; factor < columns.size(); ++factor)
    prepared.level_slots[factor].assign(
        batch.levels.empty() ? 0 : batch.levels[columns[factor]].size(), KeyIndex::absent);
  for (std::size_t record = 0; record < batch.records(); ++record) {
    if (!prepared.screening.is_usable(record)) continue;
    const double* const row = batch.table().data() + record * batch.schema->columns.size();
    for (std::size_t factor = 0; factor < columns.size(); ++factor) {
      const auto code = static_cast<std::size_t>(row[columns[factor]]);
      if (std::exchange(prepared.level_slots[factor].at(code), 0) != 0)
        prepared.levels.push_back({record, factor, code});
    }
  }
}

void list_clusters(const Batch& batch, PreparedRows& prepared) {
  KeyIndex places;
  // All rows without entries belong to one cluster.
  prepared.cluster_of_record.resize(batch.records() + std::min<std::uint64_t>(batch.empty_rows, 1));
  for (std::size_t record = 0; record < prepared.cluster_of_record.size(); ++record) {
    if (!prepared.screening.is_usable(record)) continue;
    const double key = prepared.keys(to_index(record), 0);
    prepared.cluster_of_record[record] = places.insert(key_bits(key));
    if (places.size() > prepared.clusters.size()) prepared.clusters.emplace_back(record, key);
  }
}

void list_new_ids(const Batch& batch, PreparedRows& prepared) {
  KeyIndex fresh;
  for (const Entry& entry : batch.entries) {
    if (prepared.binding->slot_of_id(entry.column) == KeyIndex::absent) fresh.insert(entry.column);
  }
  prepared.new_ids = fresh.keys();
}

void prepare_with(const RegressionState& state, std::shared_ptr<const RowBinding> bound,
                  const Batch& batch, PreparedRows& prepared) {
  const RegressionOptions& options = state.options;
  const Schema& schema = *batch.schema;
  prepared.binding = std::move(bound);
  prepared.new_ids.clear();
  prepared.clusters.clear();
  prepared.is_encoded = false;
  prepared.products.reset();
  prepared.extended_products.reset();
  if (!prepared.binding || schema.layout == Layout::entries) return;
  const RowBinding& binding = *prepared.binding;
  if (schema.labelled && options.features.empty()) list_new_ids(batch, prepared);
  if (!prepared.new_ids.empty()) return;

  require_few_empty_rows(batch);
  binding.screen(batch, prepared.screening);
  list_levels(batch, prepared);
  binding.group_keys(batch, prepared.keys);
  if (state.keeps_rows) {
    encode_for_keeping(batch, prepared);
  } else if (!state.spec.clusters.empty()) {
    list_clusters(batch, prepared);
  }
  if (state.spec.effects > 0) return;
  prepared.is_sparse = binding.encode_sparse(batch, prepared.screening, prepared.sparse);
  prepared.is_narrow = state.is_exact() && prepared.clusters.empty() && !prepared.is_sparse &&
                       binding.text_columns().empty() && binding.slots() <= most_prepared_slots;
  if (!prepared.is_narrow) return;
  if (state.wants_extended) {
    prepared.extended_products = extended_batch_products(binding, batch, prepared.screening);
  } else {
    prepared.products = batch_products(binding, batch, prepared.screening);
  }
}

void define_design(RegressionState& state, const Schema& schema) {
  RegressionOptions options = state.options;
  std::vector<Column> columns;
  if (schema.labelled) {
    options.target = label_name;
    columns.push_back({label_name});
    for (std::string& name : options.features)
      columns.push_back({name = std::to_string(Numbering::of(schema).id_of(name))});
  } else if (!schema.columns.empty()) {
    columns = schema.columns;
  } else if (schema.width == 0 || schema.width > most_declared_columns) {
    throw InputError{
        fmt::format("a matrix [X y] must declare from 1 to {} columns", most_declared_columns)};
  } else {
    columns = numbered_columns(schema.width);
  }
  state.design.define(kind_of(schema), columns, options, state.spec);
  if (schema.labelled) state.design.numbering = Numbering::of(schema);
}

void choose_shifts(RegressionState& state, const RowBinding& unshifted, const Batch& batch) {
  Design& design = state.design;
  // A sketch without an intercept would only have to add the shifts back.
  const bool pointless = !state.spec.intercept && !state.is_exact();
  std::vector<Variable> shifted(design.numbers().begin(), design.numbers().end());
  if (!unshifted.choose_shifts(batch, shifted)) return;
  for (std::size_t at = 0; at < shifted.size(); ++at) {
    require_usual_size(shifted[at].name, shifted[at].shift);
    if (!pointless || shifted[at].exact_origin) design.numbers()[at] = shifted[at];
  }
  design.shifted = true;
}

std::shared_ptr<const RowBinding> bind(RegressionState& state, const Batch& batch,
                                       const ModelFrame::Shape* shape = nullptr) {
  const Schema& schema = *batch.schema;
  Design& design = state.design;
  if (state.guessed && overrules_guess(schema, state.selection().texts, state.rows))
    state.start_over();
  if (design.kind == Design::Kind::empty) {
    if (shape != nullptr) {
      design.define(*shape, state.spec.frame.value().formula());
    } else {
      define_design(state, schema);
    }
    state.guessed = schema.typing == Schema::Typing::guessed;
  }
  if (design.kind != kind_of(schema)) {
    throw InputError{
        "its format does not go with the inputs before it: tables, LIBSVM rows and loose entries "
        "cannot be mixed"};
  }
  state.fit_design();
  const RowBinding unshifted{batch.schema, state.selection()};
  if (design.kind == Design::Kind::table && !design.shifted) choose_shifts(state, unshifted, batch);
  unshifted.note_rounding(design.numbers());
  const auto binding = std::make_shared<const RowBinding>(batch.schema, state.selection());
  if (schema.labelled) design.numbering.include(Numbering::of(schema));
  return binding;
}

void add_features(RegressionState& state, const Schema& schema,
                  std::span<const std::uint64_t> ids) {
  const std::uint64_t offset = state.design.numbering.offset_from(Numbering::of(schema));
  for (const std::uint64_t id : ids) {
    state.design.add_numeric(std::to_string(id + offset));
    state.design.numbering.include_id(id + offset);
  }
}

/// More levels may follow, so the budget that it names holds all that there can be.
std::string advice_for_levels(const RegressionState& state, const Design::Feature& factor) {
  const std::size_t most_slots = state.design.slots.size() - factor.levels.size() + most_levels;
  return fmt::format(
      "{} has {} levels so far, more than a memory budget of {} holds; absorb it after the | of a "
      "`formula`, or use `memory={}` for up to {}",
      quote(factor.name), factor.levels.size(), format_bytes(state.plan.budget),
      format_bytes(state.budget_for(most_slots)), most_levels);
}

void admit_levels(RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  const std::vector<std::size_t> features = state.design.text_features();
  for (const auto [record, factor, code] : prepared.levels) {
    const std::size_t slots = state.design.slots.size();
    try {
      const std::string& level = batch.levels[prepared.binding->text_columns()[factor]][code];
      prepared.level_slots[factor][code] = state.design.level_slot(features[factor], level);
      if (state.design.slots.size() > slots) state.fit_design();
    } catch (const BudgetError&) {
      throw RecordError{record, advice_for_levels(state, state.design.features[features[factor]])};
    } catch (const Error& error) {
      throw RecordError{record, error.what()};
    }
  }
}

/// Clusters have sums of their own while those are small. The rows after that are kept instead.
void keep_rows_if_clusters_grow(RegressionState& state, PreparedRows& prepared) {
  if (state.keeps_rows) prepared.clusters.clear();
  if (prepared.clusters.empty() || !state.scratch) return;
  const auto fresh = std::ranges::count_if(prepared.clusters, [&](const auto& cluster) {
    return !state.clusters.knows(cluster.second);
  });
  const std::size_t most_slots = state.design.slots.size() + prepared.levels.size();
  if (state.clusters.bytes(most_slots, to_size(fresh)) <= state.own_bytes() / 4) return;
  state.keep_rows();
  prepared.clusters.clear();
}

void admit_clusters(const RegressionState& state, const PreparedRows& prepared) {
  std::size_t fresh = 0;
  for (const auto& [record, key] : prepared.clusters) {
    try {
      if (!state.clusters.knows(key)) state.require_room(++fresh);
    } catch (const BudgetError& error) {
      throw RecordError{record, error.what()};
    }
  }
}

void admit_all(RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  std::shared_ptr<const RowBinding> binding = state.binding.for_rows(*batch.schema);
  const bool awaits_shifts = state.design.kind == Design::Kind::table && !state.design.shifted;
  if (!binding || awaits_shifts)
    state.binding.set(binding = bind(state, batch, prepared.shape.get()));
  state.slots_before_batch = state.design.slots.size();
  if (prepared.binding != binding) prepare_with(state, binding, batch, prepared);
  if (batch.schema->layout == Layout::entries) return;
  if (!prepared.new_ids.empty()) {
    add_features(state, *batch.schema, prepared.new_ids);
    state.binding.set(binding = bind(state, batch));
    prepare_with(state, binding, batch, prepared);
  }
  keep_rows_if_clusters_grow(state, prepared);
  if (state.kept) state.kept->require_room();
  admit_levels(state, batch, prepared);
  admit_clusters(state, prepared);
}

}  // namespace

std::shared_ptr<const RowBinding> admit_columns(RegressionState& state,
                                                const std::shared_ptr<const Schema>& schema) {
  std::shared_ptr<const RowBinding> binding = state.binding.for_rows(*schema);
  if (binding) return binding;
  try {
    state.binding.set(binding = bind(state, {.schema = schema}));
  } catch (const Error&) {
    if (state.rows + state.dropped_rows == 0 && state.matrices.inputs.empty()) state.start_over();
    throw;
  }
  return binding;
}

void set_levels(const Batch& batch, const PreparedRows& prepared, std::size_t record, Panel& panel,
                Index row) {
  const RowBinding& binding = *prepared.binding;
  const double* const cells = batch.table().data() + record * batch.schema->columns.size();
  for (std::size_t factor = 0; factor < panel.factors; ++factor) {
    const auto code = static_cast<std::size_t>(cells[binding.text_columns()[factor]]);
    const std::size_t at = to_size(row) * panel.factors + factor;
    panel.levels[at] = prepared.level_slots[factor][code];
    panel.level_values[at] =
        panel.values(Design::ones, row) * binding.multiplier(batch, record, factor);
  }
}

void prepare_rows(const RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  require_usable(state.options, *batch.schema);
  prepare_with(state, state.binding.for_rows(*batch.schema), batch, prepared);
}

void admit_rows(RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  state.drop_unused_slots();
  if (says_nothing(batch)) return;
  try {
    admit_all(state, batch, prepared);
  } catch (const Error&) {
    state.drop_unused_slots();
    if (state.rows + state.dropped_rows == 0 && !state.design.shifted) state.start_over();
    throw;
  }
}

}  // namespace weir
