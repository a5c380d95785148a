#pragma once

#include <string>
#include <vector>

#include <weir/engine/source.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

/// A source that reads the inputs one after the other, as one matrix. An input is the path of a
/// file or a 10x folder, "-" for standard input, "tcp://HOST:PORT" or "unix:PATH". Nothing is
/// opened until the pass starts.
Source open_all(std::vector<std::string> inputs, ReadOptions options = {});

inline Source open(std::string input, ReadOptions options = {}) {
  return open_all({std::move(input)}, std::move(options));
}

/// The files that an input stands for: itself, or those of a 10x folder with the matrix first.
std::vector<std::string> files_of(const std::string& input);

struct InputRecord;

/// Whether `earlier` has a file of that name, or has begun its data under another.
bool is_listed(const std::string& path, const std::vector<InputRecord>& earlier,
               const ReadOptions& options, const Demand& demand);

/// The trimmed lines of a file, compressed or not, without the empty ones at its end.
void each_line(const std::string& path, const std::function<void(std::string_view)>& visit);

}  // namespace weir
