#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <weir/io/read_options.hpp>
#include <weir/io/writer.hpp>
#include <weir/operators/any_sketch.hpp>
#include <weir/operators/generate/generate.hpp>

namespace weir::cli {

using Seconds = std::chrono::duration<double>;

/// Everything that the command line can say.
struct Arguments {
  std::string command;
  std::vector<std::string> inputs;
  std::string state;  ///< For the commands that start from one.
  std::size_t memory = default_memory;
  bool memory_given = false;
  int threads = 0;
  std::uint64_t seed = default_seed;
  ScratchOptions scratch;
  ReadOptions read;

  std::string save;
  std::string resume;
  std::vector<std::string> subtract;
  std::optional<Seconds> checkpoint_every;
  std::optional<Seconds> every;
  std::optional<Seconds> half_life;
  std::optional<Seconds> stall;
  std::string listen;
  std::size_t connections = 0;

  AnyOptions sketches;
  PairOptions pairs;
  FitOptions fit;
  std::string names;

  bool json = false;
  std::string vectors;
  std::string report;
  std::string output = "-";
  WriteOptions write;

  std::string problem = "planted";
  PlantedOptions planted;
  GraphProblemOptions graph;
  ProblemOptions table;
  CorpusOptions corpus;
  std::string truth;
};

/// Overwrites the fields that the command line gives, and keeps the others. Returns an exit
/// status if that was all there is to do, as after --help or a wrong call.
std::optional<int> parse_arguments(int count, const char* const* words, Arguments& arguments);

}  // namespace weir::cli
