// A job is the pass that the command runs: two questions in one budget, saved and then resumed.
#include <filesystem>
#include <fstream>
#include <iostream>

#include <weir/jobs/job.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

int main() {
  const std::filesystem::path folder = "resumable_job.files";
  std::filesystem::create_directory(folder);
  const std::string log = folder / "log.csv";
  const std::string state = folder / "log.state";
  std::ofstream{log} << "x,y\n1,4\n2,7\n";

  weir::Recipe recipe;
  recipe.analyses = {weir::analysis_of(weir::RegressionOptions{.target = "y"}),
                     weir::analysis_of(weir::PcaOptions{}, {.count = 1})};
  recipe.set({{"memory", "128M"}, {"save", state}});
  const std::vector<weir::Answer> first = weir::Job{recipe}.run({log});

  // The log grows, and only its new rows are added.
  std::ofstream{log, std::ios::app} << "4,13\n";
  recipe.pass.resume = state;
  const std::vector<weir::Answer> answers = weir::Job{recipe}.run({log});
  std::filesystem::remove_all(folder);

  const auto& fit = std::get<weir::Fit>(answers[0].result);
  const auto& components = std::get<weir::Components>(answers[1].result);
  std::cout << fit.rows << " rows, with a slope of " << fit.coefficients[1].estimate << '\n';
  const bool grew = std::get<weir::Fit>(first[0].result).rows == 2 && fit.rows == 3;
  return grew && components.rows == 3 ? 0 : 1;
}
