#pragma once

#include <complex>
#include <map>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/linalg/dense.hpp>

#include "support.hpp"

namespace weir::test {

using Complex = std::complex<double>;
inline constexpr std::size_t small = 48_MiB;
inline const ScratchOptions no_scratch{ScratchOptions::none};

inline void add(Sketch& sketch, const std::vector<Entry>& entries,
                Schema schema = {.symmetry = Symmetry::symmetric},
                const std::vector<double>& imaginary = {}) {
  Batch batch{.schema = std::make_shared<Schema>(std::move(schema))};
  for (std::size_t first = 0; first == 0 || first < entries.size(); first += 5000) {
    const auto size = std::min<std::size_t>(5000, entries.size() - first);
    batch.entries.assign(entries.data() + first, entries.data() + first + size);
    if (!imaginary.empty())
      batch.imaginary.assign(imaginary.data() + first, imaginary.data() + first + size);
    sketch.update(batch);
  }
}

inline std::vector<Entry> entries_of(Source source) {
  struct Collect final : Sink {
    void update(const Batch& batch) override {
      all.insert(all.end(), batch.entries.begin(), batch.entries.end());
    }
    std::vector<Entry> all;
  } collect;
  run(std::move(source), collect);
  return collect.all;
}

inline double distance(const Eigenpair& a, const Eigenpair& b) {
  std::map<std::uint64_t, double> difference;
  for (std::size_t at = 0; at < a.ids.size(); ++at) difference[a.ids[at]] += a.weights[at];
  for (std::size_t at = 0; at < b.ids.size(); ++at) difference[b.ids[at]] -= b.weights[at];
  double squares = 0;
  for (const auto& coordinate : difference) squares += square(coordinate.second);
  return std::sqrt(squares);
}

inline void check_values(const Eigenpairs& result, const std::vector<double>& values,
                         double tolerance = 1e-9) {
  REQUIRE(result.pairs.size() == values.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    INFO("pair " << at);
    CHECK(result.pairs[at].status != Status::unresolved);
    CHECK(result.pairs[at].value == near(values[at], tolerance));
  }
}

inline Eigenpairs solved(std::string_view text, const EigenOptions& options = {},
                         const PairOptions& pairs = {}) {
  EigenSketch sketch{options};
  feed(sketch, "matrix", text);
  return top_eigenpairs(sketch, pairs);
}

}  // namespace weir::test
