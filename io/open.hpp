#pragma once

#include <string>
#include <vector>

#include <weir/engine/source.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

/// A source that reads the inputs one after the other, as one matrix. An input is a path, "-" for
/// standard input, "tcp://HOST:PORT" or "unix:PATH". Nothing is opened until the pass starts.
Source open_all(std::vector<std::string> inputs, ReadOptions options = {});

inline Source open(std::string input, ReadOptions options = {}) {
  return open_all({std::move(input)}, std::move(options));
}

/// The trimmed lines of a small file, such as a list of names, compressed or not.
std::vector<std::string> read_lines(const std::string& path);

}  // namespace weir
