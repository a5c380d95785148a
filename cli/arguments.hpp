#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/graph.hpp>
#include <weir/io/writer.hpp>
#include <weir/jobs/recipe.hpp>
#include <weir/operators/generate/generate.hpp>

namespace weir::cli {

/// Everything that the command line says.
struct Arguments {
  std::string command;
  std::vector<std::string> inputs;
  std::string state;  ///< For the commands that start from one.

  /// The options of a recipe, whose kind may be known only from a state, and its parts that the
  /// command offers.
  Settings settings;
  unsigned parts = 0;

  std::string save;  ///< Of merge.
  std::vector<std::string> subtract;
  bool json = false;
  /// The paths for the arrays of an answer, by their names in Kind::arrays.
  std::map<std::string, std::string, std::less<>> arrays;
  std::string report;
  std::string models;  ///< The path for the table of fits.
  std::string output = "-";
  WriteOptions write;

  /// For the commands that have no recipe.
  GraphOptions graph;
  ReadOptions read;
  std::string where;

  std::string problem = "planted";
  std::uint64_t seed = default_seed;
  std::optional<double> noise;
  PlantedOptions planted;
  GraphProblemOptions edges;
  ProblemOptions table;
  CorpusOptions corpus;
  std::string truth;

  /// The path for that array, or nothing.
  [[nodiscard]] std::string array(std::string_view name) const;

  /// A setting that is one word, or nothing.
  [[nodiscard]] std::string setting(const std::string& name) const;
};

/// Returns an exit status if that was all there is to do, as after --help or a wrong call.
std::optional<int> parse_arguments(int count, const char* const* words, Arguments& arguments);

}  // namespace weir::cli
