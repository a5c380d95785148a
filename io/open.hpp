#pragma once

#include <string>
#include <system_error>
#include <vector>

#include <weir/engine/source.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

/// A source that reads the inputs one after the other, as one matrix. An input is the path of a
/// file, a 10x folder or a folder of Parquet or Arrow files, "-" for standard input,
/// "tcp://HOST:PORT" or "unix:PATH". Nothing is opened until the pass starts.
Source open_all(std::vector<std::string> inputs, ReadOptions options = {});

/// The same for some of what list_inputs() has given.
Source open_listed(std::vector<InputPath> inputs, ReadOptions options = {});

inline Source open(std::string input, ReadOptions options = {}) {
  return open_all({std::move(input)}, std::move(options));
}

/// The files that an input stands for: itself, those of a 10x folder with the matrix first, or
/// those of a table.
std::vector<std::string> files_of(const std::string& input);

/// The bytes that a pass over an input reads. It sets `no_size` for a stream.
std::uint64_t stored_bytes(const std::string& input, std::error_code& no_size);

struct InputRecord;

/// For each path, whether a pass that goes on from `earlier` has to compare it with those records,
/// or with another of the paths.
std::vector<bool> may_be_known(const std::vector<InputPath>& paths,
                               const std::vector<InputRecord>& earlier, const ReadOptions& options,
                               const Demand& demand);

/// Up to `size` of the first bytes of a file, compressed or not.
std::string start_of_file(const std::string& path, std::size_t size);

/// Whether a file, compressed or not, has nothing but a few blanks and line breaks.
bool is_blank_file(const std::string& path);

/// The trimmed lines of a file, compressed or not, without the empty ones at its end.
void each_line(const std::string& path, const std::function<void(std::string_view)>& visit);

}  // namespace weir
