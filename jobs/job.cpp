#include <algorithm>
#include <filesystem>
#include <random>

#include <fmt/format.h>

#include <weir/jobs/job_parts.hpp>
#include <weir/operators/any_sketch.hpp>
#include <weir/operators/formula/row_filter.hpp>

namespace weir {
namespace {

constexpr unsigned before_solving = Recipe::all & ~unsigned{Recipe::solving};
constexpr int most_partial_names = 100;

std::string path_of(const std::string& path, std::size_t analysis) {
  return analysis == 0 ? path : fmt::format("{}.{}", path, analysis + 1);
}

void require_replaceable_by_states(const std::string& path, std::size_t analyses) {
  for (std::size_t at = 0; at < analyses; ++at) require_replaceable_by_state(path_of(path, at));
}

/// Claims the first of SAVE.partial, SAVE.partial-2 and so on that `save` itself could replace.
std::string claim_partial(const std::string& save, std::size_t analyses,
                          std::optional<PathClaim>& claim) {
  std::exception_ptr first_refusal;
  for (int number = 1; number <= most_partial_names; ++number) {
    const std::string path = save + (number == 1 ? ".partial" : fmt::format(".partial-{}", number));
    std::error_code ignored;
    if (std::filesystem::is_other(path, ignored)) continue;
    try {
      claim.emplace(path);
      require_replaceable_by_states(path, analyses);
      return path;
    } catch (const Error&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (first_refusal) std::rethrow_exception(first_refusal);
  throw IoError{"there is no free name for " + save + ".partial"};
}

std::uint64_t random_identity() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32U | entropy();
}

void add_changed(std::vector<std::string>& given, const Fields& own, const Fields& defaults) {
  std::ranges::move(own.changed_from(defaults), std::back_inserter(given));
}

/// The analyses are the job's own afterwards, and what a host has set directly counts as given.
Recipe take_over(Recipe recipe) {
  if (recipe.analyses.empty()) throw OptionError{"a recipe needs an analysis"};
  for (auto& analysis : recipe.analyses) analysis = analysis->clone();
  Recipe defaults = Recipe::of_kind(recipe.analyses.front()->kind().name);
  const unsigned of_pass = before_solving & ~unsigned{Recipe::sketching};
  add_changed(recipe.given, recipe.fields(of_pass), defaults.fields(of_pass));
  add_changed(recipe.given_to_solve, recipe.fields(Recipe::solving),
              defaults.fields(Recipe::solving));
  const Fields reading = recipe.fields(Recipe::reading);
  std::ranges::copy_if(
      recipe.given, std::back_inserter(recipe.read.given),
      [&](const std::string& name) { return reading.has(name) && name != "where"; });
  return recipe;
}

bool agree(const std::vector<InputRecord>& a, const std::vector<InputRecord>& b) {
  return std::ranges::equal(a, b, [](const InputRecord& x, const InputRecord& y) {
    return x.bytes == y.bytes && x.records == y.records;
  });
}

/// How many equal parts the budget is cut into.
std::size_t budget_parts(const Recipe& recipe) {
  return std::ranges::all_of(recipe.analyses, &Analysis::shares_budget) ? 1
                                                                        : recipe.analyses.size();
}

void adopt(Recipe& recipe, const std::vector<State>& earlier) {
  std::size_t saved_budget = 0;
  bool needs_it = false;
  for (std::size_t at = 0; at < earlier.size(); ++at) {
    Analysis& analysis = *recipe.analyses[at];
    const Snapshot& saved = earlier[at].sketch;
    Snapshot{.kind = std::string{analysis.kind().name}}.require_match(saved);
    if (!agree(earlier[at].inputs, earlier.front().inputs))
      throw InputError{"the states were saved at different points of the pass"};
    std::vector<std::string> given = at == 0 ? recipe.given : std::vector<std::string>{};
    add_changed(given, analysis.sketch_fields(), analysis.kind().make()->sketch_fields());
    analysis.adopt(saved, given);
    saved_budget = std::max(saved_budget, budget_of(saved) * budget_parts(recipe));
    needs_it |= analysis.needs_own_budget(saved);
  }
  recipe.fields(Recipe::reading | Recipe::passing).load(earlier.front().recipe, recipe.given);
  PassOptions& pass = recipe.pass;
  if (std::ranges::count(recipe.given, "memory") == 0) pass.memory = saved_budget;
  if (needs_it) pass.memory = std::max(pass.memory, saved_budget);
}

/// Batches that a snapshot has pending stay out of the sums, since their lines may still grow.
Snapshot without_last_lines(Snapshot snapshot) {
  snapshot.pending.clear();
  return snapshot;
}

}  // namespace

Job::Parts::Parts(Recipe chosen, JobHooks host, Cluster ranks)
    : recipe{take_over(std::move(chosen))},
      hooks{std::move(host)},
      cluster{std::move(ranks)},
      identity{random_identity()} {}

void Job::Parts::begin(std::vector<State> earlier) {
  if (!earlier.empty()) {
    adopt(recipe, earlier);
    const auto saved = earlier.front().recipe.find("analyses");
    if (saved != earlier.front().recipe.end() && earlier.size() == 1) {
      hooks.notice(fmt::format(
          "this is the first of {} states of one pass; the names of the others end in .2 and so on",
          to_string(saved->second)));
    }
  }
  recipe.fields(before_solving).check(recipe.given);
  recipe.fields(Recipe::solving).check(recipe.given_to_solve);
  PassOptions& options = recipe.pass;
  if (cluster.size > 1 &&
      (!options.listen.empty() || options.every || options.checkpoint_every || options.half_life))
    throw OptionError{
        "`listen`, `every`, `checkpoint_every` and `half_life` need a single process"};

  // An endless run has no scratch unless it is asked for, or an exact state would be lost without.
  const bool endless = !options.listen.empty() || options.every || options.half_life;
  if (endless && options.scratch.folder.empty()) {
    bool needs_scratch = false;
    for (std::size_t at = 0; at < earlier.size(); ++at)
      needs_scratch |= analysis(at).needs_scratch(earlier[at].sketch, memory_of_each());
    if (needs_scratch) {
      hooks.notice("the state holds more entries than fit in memory, so this run uses scratch");
    } else {
      options.scratch.folder = ScratchOptions::none;
    }
  }
  if (!recipe.where.empty()) RowFilter{recipe.where};
  if (!options.names.empty()) names.emplace(options.names);
  if (!options.save.empty()) {
    if (cluster.rank > 0) options.save += fmt::format(".{}", cluster.rank);
    claim.emplace(options.save);
    require_replaceable_by_states(options.save, recipe.analyses.size());
    for (std::size_t at = 0; at < recipe.analyses.size(); ++at)
      writers.push_back(std::make_unique<StateWriter>(path_of(options.save, at)));
  }

  begin_sketches(0);
  if (earlier.empty()) return;
  untouched = false;
  if (cluster.rank > 0) return;
  inputs = std::move(earlier.front().inputs);
  for (std::size_t at = 0; at < earlier.size(); ++at)
    sketches[at]->merge(without_last_lines(std::move(earlier[at].sketch)));
}

Provisions Job::Parts::provisions() const {
  const std::size_t parts = budget_parts(recipe);
  return {.memory = pass().memory / parts,
          .scratch = pass().scratch,
          .sharers = recipe.analyses.size() / parts};
}

void Job::Parts::begin_sketches(std::size_t input_count) {
  sketches.clear();
  Provisions provided = provisions();
  provided.inputs = input_count;
  provided.scores = hooks.scores;
  provided.preview = hooks.preview;
  provided.fades = pass().half_life.has_value();
  for (const auto& each : recipe.analyses) {
    sketches.push_back(each->begin(provided));
    each->require_solvable(*sketches.back(), true);
  }
}

bool Job::Parts::has_last_lines() const {
  return std::ranges::any_of(inputs,
                             [](const InputRecord& input) { return input.last_line != nullptr; });
}

State Job::Parts::state_of(std::size_t at, std::vector<InputRecord> records) const {
  Recipe own = recipe;
  Recipe defaults = Recipe::of_kind(analysis(0).kind().name);
  const unsigned kept = Recipe::reading | Recipe::passing;
  State state{sketches.at(at)->snapshot(), std::move(records),
              own.fields(kept).save(Field::Keeping::kept)};
  for (const auto& [name, value] : defaults.fields(kept).save(Field::Keeping::kept)) {
    if (state.recipe.at(name) == value) state.recipe.erase(name);
  }
  if (at == 0 && sketches.size() > 1) state.recipe["analyses"] = std::uint64_t{sketches.size()};
  for (const InputRecord& input : state.inputs) {
    if (input.last_line) state.sketch.pending.push_back(input.last_line->batch);
  }
  return state;
}

void Job::Parts::save(std::vector<InputRecord>& records, bool last) {
  for (std::size_t at = 0; at < writers.size(); ++at) {
    // There may be too many records for a copy.
    State state = state_of(at, std::move(records));
    try {
      writers[at]->save(state, last);
    } catch (const Error&) {
      records = std::move(state.inputs);
      throw;
    }
    records = std::move(state.inputs);
  }
}

void Job::Parts::keep_partial() const {
  const auto has_data = [](const InputRecord& input) {
    return input.bytes > 0 || input.records > 0;
  };
  if (pass().save.empty() || std::ranges::none_of(inputs, has_data)) return;
  try {
    std::optional<PathClaim> own;
    const std::string path = claim_partial(pass().save, sketches.size(), own);
    for (std::size_t at = 0; at < sketches.size(); ++at)
      save_state(path_of(path, at), state_of(at, inputs));
    hooks.notice("what was read is saved in " + path);
  } catch (const Error& error) {
    hooks.notice(error.what());
  }
}

Job::Job(Recipe recipe, JobHooks hooks, Cluster cluster)
    : parts_{std::make_unique<Parts>(std::move(recipe), std::move(hooks), std::move(cluster))} {
  const PassOptions& pass = parts_->pass();
  std::vector<State> earlier;
  if (!pass.resume.empty()) {
    for (std::size_t at = 0; at < parts_->recipe.analyses.size(); ++at)
      earlier.push_back(load_state(path_of(pass.resume, at), physical_memory(), pass.scratch));
  }
  with_threads(pass.threads, [&] { parts_->begin(std::move(earlier)); });
}

Job::Job(Recipe recipe, State earlier, JobHooks hooks)
    : parts_{std::make_unique<Parts>(std::move(recipe), std::move(hooks), Cluster{})} {
  if (parts_->recipe.analyses.size() > 1) throw OptionError{"a state holds one sketch"};
  std::vector<State> states;
  states.push_back(std::move(earlier));
  with_threads(parts_->pass().threads, [&] { parts_->begin(std::move(states)); });
}

Job::~Job() = default;

std::vector<Answer> Job::run(const std::vector<std::string>& inputs) {
  read(inputs);
  return finish();
}

ReadOptions Job::read_options(const Settings& changes) const {
  Settings of_readers = changes;
  of_readers.erase("where");
  ReadOptions read = parts_->recipe.read;
  const Records wanted = parts_->analysis(0).kind().records;
  if (!of_readers.empty()) read.given = fields(read, wanted).assign(of_readers);
  read.notice = parts_->hooks.notice;
  read.transpose = parts_->analysis(0).samples_in_columns();
  return read;
}

void Job::set_reading(const Settings& settings) {
  Recipe& recipe = parts_->recipe;
  const SavedValues kept = recipe.fields(Recipe::reading).save(Field::Keeping::kept);
  recipe.read = {};
  recipe.fields(Recipe::reading).load(kept);
  recipe.read.given = recipe.fields(Recipe::reading).assign(settings);
  std::erase(recipe.read.given, "where");
}

void Job::merge(const State& other) {
  std::vector<InputRecord> inputs = parts_->inputs;
  add_disjoint(inputs, other.inputs);
  with_threads(parts_->pass().threads,
               [&] { parts_->sketches.front()->merge(without_last_lines(other.sketch)); });
  parts_->inputs = std::move(inputs);
  // No one condition describes data that was filtered in different ways.
  const auto where = other.recipe.find("where");
  if (where == other.recipe.end() || where->second != Snapshot::Value{parts_->recipe.where})
    parts_->recipe.where.clear();
  parts_->untouched = false;
  parts_->only_input.clear();
}

void Job::subtract(const State& other) {
  parts_->count_last_lines();
  parts_->analysis(0).subtract(*parts_->sketches.front(), other.sketch);
  std::vector<InputRecord> less = other.inputs;
  for (InputRecord& input : less) input.count_last_line();
  remove_shared(parts_->inputs, less);
  parts_->untouched = false;
}

void Job::fade(double factor) {
  if (!(factor > 0 && factor <= 1)) throw OptionError{"the factor must be above 0 and at most 1"};
  parts_->count_last_lines();
  for (const auto& sketch : parts_->sketches) sketch->fade(factor);
}

State Job::state(std::size_t analysis) const { return parts_->state_of(analysis, parts_->inputs); }

void Job::save(const std::string& path) const {
  const PathClaim claim{path};
  require_replaceable_by_states(path, parts_->sketches.size());
  for (std::size_t at = 0; at < parts_->sketches.size(); ++at)
    save_state(path_of(path, at), state(at));
}

bool Job::complete() const { return weir::complete(parts_->inputs); }
const Recipe& Job::recipe() const { return parts_->recipe; }
const Ledger& Job::ledger() const { return parts_->ledger; }

}  // namespace weir
