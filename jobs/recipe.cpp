#include <algorithm>

#include <weir/jobs/recipe.hpp>

namespace weir {
namespace {

void add_resources(Fields& table, PassOptions& pass, bool has_store) {
  table.add_size("memory", pass.memory, "Bound on the whole process's memory");
  table.add("threads", pass.threads,
            "Threads to use (every core); the answer is the same for any number");
  const std::string with_store = "where entries are kept";
  table
      .add("scratch", pass.scratch.folder,
           "Where entries and vectors go when they outgrow memory ($WEIR_SCRATCH, $TMPDIR or "
           "/var/tmp)")
      .shown_as("DIR|none")
      .only_if(has_store || pass.scratch.folder == ScratchOptions::none, with_store);
  table.add_size("scratch_limit", pass.scratch.limit, "(half of the free space)")
      .only_if(has_store && pass.scratch.folder != ScratchOptions::none,
               with_store + " in scratch");
}

void add_passing(Fields& table, PassOptions& pass) {
  const bool listens = !pass.listen.empty();
  table.add("save", pass.save, "Write the state at the end, or STATE.partial on a failure")
      .shown_as("STATE");
  table.add("checkpoint_every", pass.checkpoint_every, "Also write it during the pass")
      .only_if(!pass.save.empty(), "with `save`");
  table.add("resume", pass.resume, "Go on from a saved state").shown_as("STATE");
  table.add("listen", pass.listen, "Take producers; a bare port means loopback")
      .shown_as("[HOST:]PORT");
  table.add("connections", pass.connections, "End when this many producers have ended")
      .range(1)
      .only_if(listens, "with `listen`");
  table.add("stall", pass.stall, "Cut off a producer that pauses this long inside a record")
      .only_if(listens, "with `listen`");
  table.add("every", pass.every, "Give an answer this often while the stream runs");
  table.add("half_life", pass.half_life, "Let old data fade").keep();
}

}  // namespace

void add_where(Fields& table, std::string& where) {
  table.add("where", where, "Use only the rows for which this is true, as in 'year > 2009'")
      .shown_as("CONDITION")
      .keep();
}

Recipe Recipe::of_kind(std::string_view name) { return {.analyses = {kind_named(name).make()}}; }

Fields Recipe::fields(unsigned parts) {
  if (analyses.empty()) throw OptionError{"a recipe needs an analysis"};
  Analysis& first = *analyses.front();
  const Kind& kind = first.kind();
  Fields table;
  if ((parts & solving) != 0) {
    table.append(first.solve_fields());
    if (kind.has_features)
      table.add("names", pass.names, "Feature names, one to a line").shown_as("FILE");
  }
  if ((parts & sketching) != 0) table.append(first.sketch_fields());
  if ((parts & resources) != 0) add_resources(table, pass, first.uses_scratch());
  if ((parts & reading) != 0) {
    if (kind.records != Records::entries) add_where(table, where);
    table.append(weir::fields(read, kind.records));
  }
  if ((parts & passing) != 0) add_passing(table, pass);
  return table;
}

void Recipe::set(const Settings& settings, unsigned parts) {
  for (const Field& field : analyses.front()->sketch_fields()) {
    const auto found = settings.find(field.name);
    if (field.several != Field::Several::repeated || found == settings.end()) continue;
    const auto* const values = std::get_if<std::vector<std::string>>(&found->second);
    if (values == nullptr || values->size() < 2) continue;
    Settings first = settings;
    first[field.name] = values->front();
    set(first, parts);
    for (const std::string& value : std::span{*values}.subspan(1))
      analyses.emplace_back(analyses.front()->clone())
          ->sketch_fields()
          .assign({{field.name, value}});
    return;
  }
  const Fields of_solve = fields(parts & solving);
  const Fields others = fields(parts & ~unsigned{solving});
  for (const std::string& name : fields(parts).assign(settings)) {
    if (of_solve.has(name)) given_to_solve.push_back(name);
    if (others.has(name)) given.push_back(name);
  }
}

}  // namespace weir
