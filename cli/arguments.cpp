#include "arguments.hpp"

#include "option_types.hpp"

namespace weir::cli {
namespace {

void add_resources(App& app, Arguments& arguments) {
  add(app, "--memory", arguments.memory, "SIZE", "Bound on the whole process's memory (512M)",
      parse_bytes);
  add_count(app, "--threads", arguments.threads,
            "Threads to use (every core); the answer is the same for any number");
}

void add_scratch(App& app, Arguments& arguments) {
  app.add_option("--scratch", arguments.scratch.folder,
                 "Where entries and vectors go when they outgrow memory ($WEIR_SCRATCH, $TMPDIR or "
                 "/var/tmp)")
      ->type_name("DIR|none");
  add(app, "--scratch-limit", arguments.scratch.limit, "SIZE", "(half of the free space)",
      [](const std::string& text) { return std::max<std::size_t>(parse_bytes(text), 1); });
}

void add_reading(App& app, Arguments& arguments) {
  app.option_defaults()->group("Reading");
  ReadOptions& read = arguments.read;
  add_choice<FileFormat>(app, "--format", read.format,
                         "Where the banner or the extension does not tell");
  add_switch(app, "--header", read.header, true, "The first row names the columns");
  add_switch(app, "--no-header", read.header, false, "The first row is data");
  add_words(app, "--separator", read.separator, {",", ";", ":", "pipe", "tab", "space"},
            "Between fields", [](std::size_t at) { return ",;:|\t "[at]; });
  add_words(app, "--decimal", read.decimal_point, {".", ","}, "The decimal mark",
            [](std::size_t at) { return ".,"[at]; });
  if (app.get_name() == "eigs") return;
  add_choice<DateOrder>(app, "--dates", read.dates, "How to read 01/02/2024");
  add_list(app, "--categorical", read.categorical, "Columns to take as text");
  app.add_option_function<std::vector<std::string>>(
         "--na", [&](const std::vector<std::string>& marks) { read.missing = marks; },
         "The marks of a missing value, in place of NA, NaN, null and the like")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
}

void add_answer(App& app, Arguments& arguments) {
  app.option_defaults()->group("Output");
  app.add_flag("--json", arguments.json, "One JSON object on one line for each answer");
  app.add_option("--report", arguments.report, "Also write a self-contained web page")
      ->type_name("FILE.html");
}

void add_pairs(App& app, Arguments& arguments) {
  add_count(app, "-k", arguments.pairs.count, "Pairs wanted (6)");
  add(app, "--sparsity", arguments.pairs.sparsity, "N|all",
      "Coordinates to list of each vector (100)", [](const std::string& text) {
        return lowercase(text) == "all" ? all_coordinates : parse_count(text);
      });
  add_choice<Which>(app, "--which", arguments.pairs.which, "Which eigenvalues (largest)");
  if (app.get_name() == "transform") return;
  add_switch(app, "--no-refit", arguments.pairs.refit, false,
             "Decode each eigenvector of the sketch on its own, as the paper does");
  app.add_option(
         "--vectors", arguments.vectors,
         "Write whole vectors to a .npy file, or the listed coordinates to a .mtx or .csv file")
      ->type_name("FILE");
  app.add_option("--tolerance", arguments.pairs.tolerance,
                 "The residual to reach, relative to each eigenvalue (1e-11)")
      ->type_name("T");
  if (app.get_name() != "eigs")
    app.add_option("--names", arguments.names, "Feature names, one to a line")->type_name("FILE");
}

void add_ridge(App& app, Arguments& arguments) {
  app.add_option("--ridge", arguments.fit.ridge, "Penalty on the squared coefficients")
      ->type_name("L");
}

void add_pass(App& app, Arguments& arguments) {
  app.add_option("inputs", arguments.inputs,
                 "Files, -, pipes, tcp://HOST:PORT or unix:PATH; they add up to one matrix")
      ->type_name("INPUT");
  add_resources(app, arguments);
  add_count(app, "--seed", arguments.seed, "Seed of the sketches (1)", 0);
  add_reading(app, arguments);
  add_answer(app, arguments);
  app.option_defaults()->group("State and live streams");
  app.add_option("--save", arguments.save,
                 "Write the state at the end, or STATE.partial on a failure")
      ->type_name("STATE");
  add_duration(app, "--checkpoint-every", arguments.checkpoint_every,
               "Also write it during the pass");
  app.add_option("--resume", arguments.resume, "Go on from a saved state")->type_name("STATE");
  app.add_option("--listen", arguments.listen, "Take producers; a bare port means loopback")
      ->type_name("[HOST:]PORT");
  add_count(app, "--connections", arguments.connections, "End when this many producers have ended");
  add_duration(app, "--stall", arguments.stall,
               "Cut off a producer that pauses this long inside a record (60s)");
  add_duration(app, "--every", arguments.every, "Print an answer this often while the stream runs");
  add_duration(app, "--half-life", arguments.half_life, "Let old data fade");
}

void add_eigen_method(App& app, EigenMethod& method) {
  add_choice<EigenMethod>(
      app, "--method", method,
      "Exact unless a sketch is proved or is all that fits; MAM* alone; or never a sketch");
}

void define_eigs(App& app, Arguments& arguments) {
  EigenOptions& options = arguments.sketches.eigen;
  add_pairs(app, arguments);
  add_eigen_method(app, options.method);
  add_scratch(app, arguments);
  add_choice<Locator>(app, "--locator", options.locator,
                      "How the sketch finds coordinates (energy)");
  add_choice<Edges>(app, "--edges", options.edges,
                    "Whether an edge list names each edge once or in both directions");
  add_either(app, "--vertices", arguments.read.named_vertices, "numbers", "names",
             "What an edge list's vertices are");
  add_switch(app, "--unweighted", arguments.read.unweighted, true,
             "Ignore an edge list's third column");
  add_switch(app, "--symmetrize", options.symmetrize, true, "Use (A + A')/2");
  add_switch(app, "--skew", options.times_i, true, "Use iA, for a skew-symmetric matrix");
  add_pass(app, arguments);
  app.footer(
      "Examples:\n  weir eigs graph.txt.gz -k 4\n  weir eigs matrix.mtx.zst --memory 256M "
      "--vectors top.npy\n  weir generate | weir eigs - --method sketch");
}

void define_pca(App& app, Arguments& arguments) {
  PcaOptions& options = arguments.sketches.pca;
  add_pairs(app, arguments);
  add_eigen_method(app, options.method);
  add_list(app, "--features", options.features, "Columns to use (every numeric one)");
  add_either(app, "--samples", options.preprocessing.samples_in_columns, "rows", "columns",
             "Where the samples are (rows)");
  add_switch(app, "--no-center", options.center, false, "Keep the means in");
  add_switch(app, "--scale", options.scale, true, "Use the correlation matrix");
  add_switch(app, "--normalize", options.preprocessing.normalize, true,
             "Scale each sample to a total of 10,000");
  add_switch(app, "--log1p", options.preprocessing.log1p, true,
             "Use log(1 + x), after --normalize");
  add_pass(app, arguments);
  app.footer(
      "Examples:\n  weir pca table.csv -k 3 --scale\n  weir pca matrix.mtx.gz --samples columns "
      "--names features.tsv.gz --normalize --log1p");
}

void define_regress(App& app, Arguments& arguments) {
  RegressionOptions& options = arguments.sketches.regression;
  app.add_option("--target", options.target, "The column to explain (the last)")->type_name("NAME");
  add_list(app, "--features", options.features, "The columns that explain it (all others)");
  app.add_option("--weights", options.weights, "A column of weights")->type_name("NAME");
  app.add_option("--cluster", options.cluster, "A column of groups, for cluster-robust errors")
      ->type_name("NAME");
  add_switch(app, "--no-intercept", options.intercept, false, "Fit through the origin");
  add_ridge(app, arguments);
  add_choice<RegressionMethod>(app, "--method", options.method, "(exact)");
  add_pass(app, arguments);
  app.option_defaults()->group("Sketches");
  add_count(app, "--partitions", options.partitions,
            "Number of sketches (8, or one for each file)");
  add_count(app, "--sketch-rows", options.sketch_rows, "Rows of each (from the budget)");
  add_either(app, "--partition-by", options.partition_by_input, "row", "file",
             "Deal rows out at random, or take each input as a partition");
  add_count(app, "--sketch-nonzeros", options.sketch_nonzeros,
            "Sketch rows that each row is added to (4)");
  add_either(app, "--sketch", options.gaussian, "sign", "gaussian",
             "Sparse signs, or the papers' dense sketch");
  add_count(app, "--levels", options.levels, "For multilevel: the finest level (4)", 0);
  add_count(app, "--samples", options.samples, "Samples on each level (allocated optimally)");
  add_switch(app, "--no-antithetic", options.antithetic, false,
             "Compare a fine sketch with one half instead of both");
  add_switch(app, "--no-reuse", options.reuse, false, "Draw fresh sketches for each level");
  app.footer(
      "Examples:\n  weir regress sales.csv.zst --target revenue --features price,region\n  weir "
      "regress wide.npy --method stacked\n  weir regress --listen 9000 --every 2s --save "
      "fit.state");
}

void add_output(App& app, Arguments& arguments, const std::string& format_option) {
  add_choice<FileFormat>(app, format_option, arguments.write.format,
                         "The format to write (by the extension)");
  add_switch(app, "--zstd", arguments.write.compress, true,
             "Compress, as a name that ends in .zst does");
}

void define_generate(App& app, Arguments& arguments) {
  app.add_option("problem", arguments.problem, "(planted)")
      ->check(CLI::IsMember({"planted", "graph", "regression", "corpus"}));
  app.add_option("-o,--output", arguments.output, "(standard output)")->type_name("FILE");
  add_output(app, arguments, "--format");
  app.add_option("--truth", arguments.truth, "Write the true answer to a file")->type_name("FILE");
  add_count(app, "--seed", arguments.seed, "(1)", 0);
  add_resources(app, arguments);
  app.add_option_function<double>(
         "--noise", [&](double noise) { arguments.planted.noise = arguments.table.noise = noise; },
         "Frobenius norm of a matrix's noise (0), or standard deviation of a table's (1)")
      ->check(CLI::Range(0.0, 1e100))
      ->type_name("X");
  app.option_defaults()->group("planted: a low-rank matrix with sparse eigenvectors");
  PlantedOptions& planted = arguments.planted;
  add_count(app, "--order", planted.order, "(2^27)");
  add_count(app, "--rank", planted.rank, "(20)");
  add_count(app, "--sparsity", planted.sparsity, "(100)");
  add_either(app, "--decay", planted.linear_decay, "exponential", "linear", "Of the eigenvalues");
  add_either(app, "--support", planted.disjoint, "shared", "disjoint", "Of the eigenvectors");
  add_count(app, "--noise-entries", planted.noise_entries, "(1e6)");
  add_either(app, "--noise-kind", planted.rank_one_noise, "sparse", "rank-one", "");
  app.option_defaults()->group("graph: a power-law graph, by the Kronecker model of Graph500");
  add_count(app, "--scale", arguments.graph.scale, "There are 2^N vertices (20)");
  add_count(app, "--edges", arguments.graph.edges, "(16 for each vertex)");
  app.option_defaults()->group("regression: a table x1, x2, ..., y");
  add_count(app, "--rows", arguments.table.rows, "(1e6)");
  add_count(app, "--columns", arguments.table.columns, "(10)");
  add_count(app, "--partitions", arguments.table.partitions, "Consecutive parts of the rows (8)");
  app.add_option("--unlike", arguments.table.unlike,
                 "Spread of the columns' log scales between parts (0)")
      ->check(CLI::Range(0.0, 10.0))
      ->type_name("X");
  app.option_defaults()->group("corpus: word counts of documents with topics");
  add_count(app, "--documents", arguments.corpus.documents, "(1e5)");
  add_count(app, "--words", arguments.corpus.words, "(1e5)");
  add_count(app, "--length", arguments.corpus.length, "Entries in each document (100)");
  add_count(app, "--topics", arguments.corpus.topics, "(10)");
  app.footer(
      "Examples:\n  weir generate --rank 50 --decay linear -o planted.mtx.zst --truth true.csv\n  "
      "weir generate regression --rows 1e7 --columns 50 | weir regress -");
}

void define_from_state(App& app, Arguments& arguments) {
  const std::string name = app.get_name();
  app.add_option("state", arguments.state, "A saved state")->required()->type_name("STATE");
  add_resources(app, arguments);
  if (name != "predict") add_pairs(app, arguments);
  if (name != "transform") add_ridge(app, arguments);
  if (name == "solve") {
    add_scratch(app, arguments);
    add_switch(app, "--symmetrize", arguments.pairs.symmetrize, true, "Use (A + A')/2");
    add_answer(app, arguments);
    return;
  }
  app.add_option("inputs", arguments.inputs, "New rows")->required()->type_name("INPUT");
  app.add_option("-o,--output", arguments.output, "(standard output, as CSV)")->type_name("FILE");
  add_reading(app, arguments);
}

void define_merge(App& app, Arguments& arguments) {
  app.add_option("states", arguments.inputs, "Saved states of different data")
      ->required()
      ->type_name("STATE");
  app.add_option("--subtract", arguments.subtract, "A fully linear state to take away")
      ->allow_extra_args(false)
      ->type_name("STATE");
  app.add_option("--save", arguments.save, "Where to write the result")
      ->required()
      ->type_name("STATE");
  app.add_flag("--json", arguments.json, "Describe the result as JSON");
  add_scratch(app, arguments);
  add_resources(app, arguments);
}

void define_one_input(App& app, Arguments& arguments) {
  app.add_option("input", arguments.state, "")->required()->type_name("INPUT");
  if (app.get_name() == "convert") {
    app.add_option("output", arguments.output, "A .weir, .csv or edge list file, or -")
        ->required()
        ->type_name("OUTPUT");
    add_output(app, arguments, "--to");
    add_switch(app, "--unweighted", arguments.read.unweighted, true,
               "Ignore an edge list's third column");
  } else {
    app.add_flag("--json", arguments.json, "One JSON object on one line");
  }
  add_resources(app, arguments);
  add_reading(app, arguments);
}

}  // namespace

std::optional<int> parse_arguments(int count, const char* const* words, Arguments& arguments) {
  App app{"Top sparse eigenvectors and least squares, in one pass and bounded memory.", "weir"};
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(34);
  app.footer(
      "Examples:\n  weir eigs graph.txt.gz\n  weir regress table.csv --target price\n  weir "
      "COMMAND --help");
  define_eigs(
      *app.add_subcommand(
          "eigs", "Top eigenpairs of a symmetric or Hermitian matrix, from entries in any order"),
      arguments);
  define_pca(*app.add_subcommand("pca", "Sparse principal components, from rows"), arguments);
  define_regress(*app.add_subcommand("regress", "Least squares, from rows"), arguments);
  define_merge(*app.add_subcommand("merge", "Add up saved states"), arguments);
  define_from_state(*app.add_subcommand("solve", "Answer again from a saved state"), arguments);
  define_from_state(
      *app.add_subcommand("predict", "Fitted values of a saved regression for new rows"),
      arguments);
  define_from_state(
      *app.add_subcommand("transform", "Component scores of a saved PCA for new rows"), arguments);
  define_one_input(*app.add_subcommand("info", "Describe a state or an input"), arguments);
  define_one_input(*app.add_subcommand("convert", "Write an input in another format"), arguments);
  define_generate(*app.add_subcommand("generate", "Stream a test problem whose answer is known"),
                  arguments);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  arguments.command = app.get_subcommands().front()->get_name();
  arguments.memory_given = app.get_subcommands().front()->count("--memory") > 0;
  arguments.sketches.eigen.memory = arguments.sketches.pca.memory =
      arguments.sketches.regression.memory = arguments.memory;
  arguments.sketches.eigen.seed = arguments.sketches.pca.seed = arguments.sketches.regression.seed =
      arguments.seed;
  arguments.planted.seed = arguments.graph.seed = arguments.table.seed = arguments.corpus.seed =
      arguments.seed;
  return std::nullopt;
}

}  // namespace weir::cli
