// Takes the bytes as a formula, a filter and a hypothesis, and runs each on a small table.
#include <cstdint>
#include <cstdlib>
#include <limits>

#include <weir/operators/formula/formula.hpp>
#include <weir/operators/formula/row_filter.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

namespace {

// Long sums of crossed terms are right, but slow to solve.
constexpr std::size_t most_fuzzed_terms = 40;

weir::Batch small_table() {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  weir::Batch batch{.schema = std::make_shared<weir::Schema>(weir::Schema{
                        .layout = weir::Layout::table,
                        .columns = {{"x"}, {"z"}, {"a b"}, {"g"}, {"site", true}, {"y"}}})};
  batch.levels = {{}, {}, {}, {}, {"east", "7", "2020-01-01"}, {}};
  for (int row = 0; row < 24; ++row) {
    batch.values.insert(batch.values.end(),
                        {row % 5 - 1.0, row == 3 ? missing : row % 4, row * 1e9, row % 3 + 1.0,
                         row % 7 % 3 + 0.0, row * row % 11 + 1.0});
  }
  return batch;
}

template <typename Action>
void allow_mistake(const Action& action) {
  try {
    action();
  } catch (const weir::Error&) {  // A refusal is a right outcome.
  }
}

void fit_and_predict(const weir::RegressionOptions& options, const weir::FitOptions& solving) {
  weir::Batch table = small_table();
  weir::RegressionSketch sketch{options};
  sketch.update(table);
  weir::fitted_values(weir::RegressionSketch::restore(sketch.snapshot()), solving)(table);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text{reinterpret_cast<const char*>(data), size};
  allow_mistake([&] {
    const weir::Formula formula{text};
    try {
      // A state keeps this spelling, so it must mean the same.
      if (weir::Formula{formula.text}.text != formula.text) std::abort();
    } catch (const weir::Error&) {
      std::abort();
    }
    if (formula.terms.size() <= most_fuzzed_terms) fit_and_predict({.formula = text}, {});
  });
  allow_mistake([&] {
    weir::Buffer<std::uint32_t> kept;
    if (const weir::Filter filter = weir::RowFilter{text}.filter()) filter(small_table(), kept);
  });
  allow_mistake([&] { fit_and_predict({}, {.tests = {text}}); });
  return 0;
}
