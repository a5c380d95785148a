#include <regex>

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_group.h>

#include <weir/jobs/job.hpp>
#include <weir/operators/any_sketch.hpp>
#include <weir/operators/generate/generate.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

std::string counts(std::uint64_t seed, std::uint64_t first, std::uint64_t last) {
  std::string text = "a,b,c,y\n";
  for (std::uint64_t row = first; row < last; ++row) {
    const Random random{seed * 1000 + row};
    const auto count = [&](std::uint64_t at) { return random.bits(at) % (10 * at + 5); };
    text += fmt::format("{},{},{},{}\n", count(0), count(1), count(2), count(0) + count(3));
  }
  return text;
}

Recipe recipe_of(std::vector<std::shared_ptr<Analysis>> analyses,
                 std::size_t memory = default_memory) {
  Recipe recipe;
  recipe.analyses = std::move(analyses);
  recipe.pass.memory = memory;
  return recipe;
}

/// Without the errors of exact values, which are rounding.
std::string table_of(const Answer& answer) {
  const auto spell = [](std::string_view name, std::string_view) { return std::string{name}; };
  return std::regex_replace(as_table(answer, spell), std::regex{R"( +[\d.]+e-1\d )"}, " ");
}

}  // namespace

TEST_CASE("a job, its bare sketches and merged jobs give the same whole answers") {
  const std::uint64_t seed = GENERATE(1U, 2U, 3U);
  const Folder folder;
  const std::string whole = folder.write("whole.csv", counts(seed, 0, 400));
  const PcaOptions pca{.preprocessing = {.normalize = seed > 1, .log1p = true}};
  const RegressionOptions regression{.intercept = seed != 2};
  const Recipe recipe = recipe_of({analysis_of(pca, {.count = 2}), analysis_of(regression)});
  const std::vector<Answer> answers = Job{recipe}.run({whole});

  // Alone, so that the transforms of the one are seen not to reach the other.
  PcaSketch bare_pca{pca};
  RegressionSketch bare_regression{regression};
  run(open(whole), bare_pca);
  run(open(whole), bare_regression);
  CHECK(table_of(answers.at(0)) == table_of({principal_components(bare_pca, {.count = 2})}));
  CHECK(table_of(answers.at(1)) == table_of({least_squares(bare_regression)}));

  for (std::size_t at = 0; at < answers.size(); ++at) {
    Job left{recipe_of({recipe.analyses[at]})};
    Job right{recipe_of({recipe.analyses[at]}, 64_MiB)};
    left.read({folder.write("left.csv", counts(seed, 0, 70 * seed))});
    right.read({folder.write("right.csv", counts(seed, 70 * seed, 400))});
    left.merge(right.state());
    CHECK(table_of(left.answer()) == table_of(answers[at]));
  }
}

TEST_CASE("a fault of one sketch stops the others at the same record") {
  const Folder folder;
  Job job{recipe_of(
      {analysis_of(PcaOptions{}, {.count = 1}), analysis_of(RegressionOptions{.weights = "w"})})};
  const std::string path = folder.write("a.csv", "x,w,y\n1,1,2\n2,1,5\n3,2,5\n4,-1,9\n5,1,9\n");
  require_error([&] { job.read({path}); }, {"line 5", "weight"});
  CHECK(std::get<Components>(job.answer(0).result).rows == 3);
  CHECK(std::get<Fit>(job.answer(1).result).rows == 3);
  CHECK(!job.complete());
}

TEST_CASE("a host's cancellation does not skip the work of a sketch") {
  const Batch batch = [] {
    Batch all;
    const Operator keep = [&](const Batch& one) {
      all = one;
      static_cast<void>(all.own_table());
    };
    RegressionSketch unused;
    Graph{{.threads = 1}}.then(keep).into(unused).run(
        regression_problem({.rows = 1000, .columns = 20}).source);
    return all;
  }();
  const auto fit = [&] {
    RegressionSketch sketch{{.method = RegressionMethod::stacked}};
    for (int copy = 0; copy < 30; ++copy) sketch.update(batch);
    return table_of({least_squares(sketch)});
  };
  std::string cancelled;
  tbb::task_group_context context;
  tbb::parallel_for(
      0, 1,
      [&](int) {
        context.cancel_group_execution();
        cancelled = fit();
      },
      context);
  CHECK(cancelled == fit());
}

TEST_CASE("options are set by name, and one without effect is refused without a flag's spelling") {
  Recipe recipe = Recipe::of_kind("regress");
  require_error([&] { recipe.set({{"k", "2"}}); }, {"k"});
  require_error([&] { recipe.set({{"method", "guess"}}); }, {"guess", "stacked"});
  recipe.set({{"levels", "4"}});
  require_error([&] { const Job job{recipe}; }, {"`levels`", "`method=multilevel`"});
  recipe.set({{"method", "multilevel"}, {"memory", "64M"}});
  CHECK(Job{recipe}.recipe().pass.memory == 64_MiB);
}

}  // namespace weir::test
