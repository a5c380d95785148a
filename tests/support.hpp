#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <weir/engine/graph.hpp>
#include <weir/io/open.hpp>

namespace weir::test {

/// A temporary folder.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }

  /// Returns the path.
  std::string write(const std::string& name, std::string_view content) const;

  /// Runs a bash command in the folder, with the build on the PATH, and returns its exit status.
  [[nodiscard]] int shell(const std::string& command) const;

  /// The standard output of a command that must succeed.
  std::string output(const std::string& command) const;

 private:
  std::filesystem::path folder_;
};

std::string read_file(const std::string& path);

/// Writes each record that it is given as a line of text.
class Transcript final : public Sink {
 public:
  explicit Transcript(Records wanted = Records::natural) : wanted_{wanted} {}

  void update(const Batch& batch) override;
  [[nodiscard]] Demand demand() const override { return {.records = wanted_}; }

  /// For a table, the first line has the names.
  std::string text;

 private:
  Records wanted_;
};

/// What a file of that name and content reads as.
std::string records_of(const std::string& name, std::string_view content,
                       Records wanted = Records::natural, const ReadOptions& options = {});

/// Feeds the content of a file to a sink.
void feed(Sink& sink, const std::string& name, std::string_view content,
          const ReadOptions& options = {});

/// Checks that `action` throws one of weir's errors, whose message has all of `words`.
void require_error(const std::function<void()>& action, const std::vector<std::string>& words);

inline Approx near(double value, double tolerance = 1e-10) {
  return Approx(value).epsilon(tolerance).margin(tolerance);
}

}  // namespace weir::test
