#include "arguments.hpp"

#include <weir/operators/regression/regression_sketch.hpp>

#include "options.hpp"

namespace weir::cli {
namespace {

constexpr double largest_noise = 1e100;
constexpr double widest_unlike = 10;

/// A table with its heading in the help.
struct Group {
  std::string heading;
  Fields table;
};
using OptionGroups = std::vector<Group>;

Fields graph_fields(Arguments& arguments) {
  Fields table;
  table.add_size("memory", arguments.graph.memory, "Bound on the whole process's memory");
  table.add("threads", arguments.graph.threads, "Threads to use (every core)");
  return table;
}

Fields answer_fields(Arguments& arguments, std::span<const Kind* const> offered) {
  Fields table;
  table.add("json", arguments.json, "One JSON object on one line for each answer");
  table.add("report", arguments.report, "Also write a self-contained web page")
      .shown_as("FILE.html");
  if (std::ranges::count(offered, &RegressionSketch::description()) > 0) {
    table.add("table", arguments.models, "Also write the models side by side")
        .shown_as("FILE.md|.tex|.csv");
  }
  const std::string where = " to a .npy file, or their listed coordinates to a .mtx or .csv file";
  const std::map<std::string_view, std::string> helps{
      {"vectors", "Write whole vectors" + where},
      {"left", "Write the left vectors" + where},
      {"right", "Write the right vectors" + where},
      {"scores", "Write each sample's scores to a .npy or .csv file"}};
  for (const Kind* const kind : offered) {
    for (const std::string_view name : kind->arrays) {
      if (!table.has(name))
        table.add(std::string{name}, arguments.arrays[std::string{name}], helps.at(name))
            .shown_as("FILE");
    }
  }
  return table;
}

void add_writing(Fields& table, Arguments& arguments, const std::string& format_option) {
  table.add(format_option, arguments.write.format, "The format to write (by the extension)");
  table.add("zstd", arguments.write.compress, "Compress, as a name that ends in .zst does");
}

OptionGroups generate_groups(Arguments& arguments) {
  const auto is = [&](const char* problem) { return arguments.problem == problem; };
  Fields common = graph_fields(arguments);
  common.add("output", arguments.output, "(standard output)").shown_as("FILE");
  add_writing(common, arguments, "format");
  common.add("seed", arguments.seed, "Of the random numbers");
  const bool has_truth = is("planted") || is("regression");
  const std::string with_truth =
      "on the problems planted and regression, which have an exact answer";
  common.add("truth", arguments.truth, "Write the true answer to a file")
      .shown_as("FILE")
      .only_if(has_truth, with_truth);
  common
      .add("noise", arguments.noise,
           "Frobenius norm of a matrix's noise (0), or standard deviation of a table's (1)")
      .range(0, largest_noise)
      .only_if(has_truth, with_truth);

  OptionGroups groups{{"Options", common}};
  const char* problem = nullptr;
  const auto begin = [&](const char* name, const std::string& summary) {
    problem = name;
    groups.push_back({name + (": " + summary), {}});
  };
  const auto own = [&](Field& field) -> Field& {
    return field.only_if(is(problem), std::string{"on the problem "} + problem);
  };
  const auto count = [&](const char* name, auto& member, const char* help) {
    own(groups.back().table.add(name, member, help)).range(1);
  };
  const auto either = [&](const char* name, bool& member, const char* no, const char* yes,
                          const char* help) {
    own(groups.back().table.add_words(name, member, {{no, 0}, {yes, 1}}, help));
  };

  begin("planted", "a low-rank matrix with sparse eigenvectors");
  PlantedOptions& planted = arguments.planted;
  count("order", planted.order, "(2^27)");
  count("rank", planted.rank, "Eigenpairs");
  count("sparsity", planted.sparsity, "Coordinates of each");
  either("decay", planted.linear_decay, "exponential", "linear", "Of the eigenvalues");
  either("support", planted.disjoint, "shared", "disjoint", "Of the eigenvectors");
  count("noise_entries", planted.noise_entries, "(1e6)");
  either("noise_kind", planted.rank_one_noise, "sparse", "rank-one", "Of the noise");
  begin("graph", "a power-law graph, by the Kronecker model of Graph500");
  count("scale", arguments.edges.scale, "There are 2^N vertices");
  count("edges", arguments.edges.edges, "(16 for each vertex)");
  begin("regression", "a table x1, x2, ..., y");
  count("rows", arguments.table.rows, "(1e6)");
  count("columns", arguments.table.columns, "Features");
  count("partitions", arguments.table.partitions, "Consecutive parts of the rows");
  own(groups.back().table.add("unlike", arguments.table.unlike,
                              "Spread of the columns' log scales between parts"))
      .range(0, widest_unlike);
  begin("corpus", "word counts of documents with topics");
  count("documents", arguments.corpus.documents, "(1e5)");
  count("words", arguments.corpus.words, "(1e5)");
  count("length", arguments.corpus.length, "Entries in each document");
  count("topics", arguments.corpus.topics, "Of which each document has one");
  return groups;
}

/// The options that belong to a command itself, and not to a recipe.
OptionGroups own_groups(const std::string& command, Arguments& arguments) {
  if (command == "generate") return generate_groups(arguments);
  Fields table;
  if (command == "merge") {
    table.add("json", arguments.json, "Describe the result as JSON");
  } else if (command == "convert" || command == "info") {
    table = graph_fields(arguments);
    if (command == "convert") add_writing(table, arguments, "to");
    if (command == "info") table.add("json", arguments.json, "One JSON object on one line");
    add_where(table, arguments.where);
    return {{"Options", table}, {"Reading", fields(arguments.read)}};
  } else if (command == "solve") {
    table = answer_fields(arguments, kinds());
  } else if (std::ranges::count(kinds(), command, &Kind::name) > 0) {
    table = answer_fields(arguments, std::array{&kind_named(command)});
  } else {
    table.add("output", arguments.output, "(standard output, as CSV)").shown_as("FILE");
  }
  return {{"Output", table}};
}

class CommandLine {
 public:
  explicit CommandLine(Arguments& arguments) : arguments_{arguments} {
    app_.set_version_flag("--version", "weir " WEIR_VERSION);
    app_.require_subcommand(1);
    app_.get_formatter()->column_width(34);
    app_.footer(
        "Examples:\n  weir eigs graph.txt.gz\n  weir regress table.csv --target price\n  weir "
        "COMMAND --help");
    for (const Kind* const kind : kinds()) define_pass(*kind);
    define_state_commands();
    for (const Kind* const kind : kinds()) {
      if (!kind->scoring_command.empty()) define_scoring(*kind);
    }
    define_others();
  }

  std::optional<int> parse(int count, const char* const* words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    arguments_.command = app_.get_subcommands().front()->get_name();
    arguments_.parts = parts_[arguments_.command];
    const auto own_fields = [&] {
      Fields all;
      for (const Group& group : own_groups(arguments_.command, arguments_)) all.append(group.table);
      return all;
    };
    arguments_.read.given = own_fields().assign(own_settings_);
    own_fields().check(arguments_.read.given);
    return std::nullopt;
  }

 private:
  /// `offered` are the kinds whose options in those parts of a recipe it takes.
  CLI::App& add(std::string_view name, std::string_view summary,
                std::span<const Kind* const> offered = {}, unsigned parts = 0) {
    CLI::App& command = *app_.add_subcommand(std::string{name}, std::string{summary});
    parts_[command.get_name()] = parts;
    for (const Kind* const kind : offered) {
      Recipe recipe = Recipe::of_kind(kind->name);
      offer(command,
            recipe.fields(parts & (Recipe::solving | Recipe::sketching | Recipe::resources)),
            "Options", arguments_.settings);
      offer(command, recipe.fields(parts & Recipe::reading), "Reading", arguments_.settings);
      offer(command, recipe.fields(parts & Recipe::passing), "State and live streams",
            arguments_.settings);
    }
    for (const Group& group : own_groups(command.get_name(), arguments_))
      offer(command, group.table, group.heading, own_settings_);
    return command;
  }

  void define_pass(const Kind& kind) {
    CLI::App& command = add(kind.name, kind.summary, std::array{&kind}, Recipe::all);
    command
        .add_option("inputs", arguments_.inputs,
                    "Files, folders, -, pipes, tcp://HOST:PORT or unix:PATH; they make one matrix")
        ->type_name("INPUT");
    command.footer("Examples:\n" + std::string{kind.examples});
  }

  void define_state_commands() {
    CLI::App& merge = add("merge", "Add up saved states", kinds(), Recipe::resources);
    merge.add_option("states", arguments_.inputs, "Saved states of different data")
        ->required()
        ->type_name("STATE");
    merge.add_option("--subtract", arguments_.subtract, "A fully linear state to take away")
        ->allow_extra_args(false)
        ->type_name("STATE");
    merge.add_option("--save", arguments_.save, "Where to write the result")
        ->required()
        ->type_name("STATE");
    add("solve", "Answer again from a saved state", kinds(), Recipe::resources | Recipe::solving)
        .add_option("state", arguments_.state, "A saved state")
        ->required()
        ->type_name("STATE");
  }

  void define_scoring(const Kind& kind) {
    CLI::App& command = add(kind.scoring_command, kind.scoring_summary, std::array{&kind},
                            Recipe::resources | Recipe::solving | Recipe::reading);
    // Scores have no names of features in them.
    if (kind.has_features) command.remove_option(command.get_option("--names"));
    command.add_option("state", arguments_.state, "A saved state")->required()->type_name("STATE");
    command.add_option("inputs", arguments_.inputs, "New rows")->required()->type_name("INPUT");
  }

  void define_others() {
    add("info", "Describe a state or an input")
        .add_option("input", arguments_.state, "")
        ->required()
        ->type_name("INPUT");
    CLI::App& convert = add("convert", "Write an input in another format");
    convert.add_option("input", arguments_.state, "")->required()->type_name("INPUT");
    convert.add_option("output", arguments_.output, "A .weir, .csv or edge list file, or -")
        ->required()
        ->type_name("OUTPUT");
    CLI::App& generate = add("generate", "Stream a test problem whose answer is known");
    generate.add_option("problem", arguments_.problem, "(planted)")
        ->check(CLI::IsMember({"planted", "graph", "regression", "corpus"}));
    generate.footer(
        "Examples:\n  weir generate --rank 50 --decay linear -o planted.mtx.zst --truth true.csv\n"
        "  weir generate regression --rows 1e7 --columns 50 | weir regress -");
  }

  Arguments& arguments_;
  CLI::App app_{"Eigenvectors, SVD, PCA and least squares, in one pass and bounded memory.",
                "weir"};
  Settings own_settings_;
  std::map<std::string, unsigned> parts_;
};

}  // namespace

std::string Arguments::array(std::string_view name) const {
  const auto found = arrays.find(name);
  return found == arrays.end() ? "" : found->second;
}

std::string Arguments::setting(const std::string& name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : std::get<std::string>(found->second);
}

std::optional<int> parse_arguments(int count, const char* const* words, Arguments& arguments) {
  return CommandLine{arguments}.parse(count, words);
}

}  // namespace weir::cli
