#include "presenter.hpp"

#include <cstdio>

#include <fmt/format.h>

#include <weir/io/bytes/output.hpp>
#include <weir/io/open.hpp>

#include "progress.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "vectors_file.hpp"

namespace weir::cli {

Presenter::Presenter(const Arguments& arguments) : arguments_{arguments} {
  if (!(arguments.fit.ridge >= 0 && arguments.fit.ridge < 1e300))
    throw OptionError{"--ridge must be a finite number, and not negative"};
  check_options(arguments.pairs);
  if (!arguments.names.empty()) names_ = read_lines(arguments.names);
  // 10x Genomics lists an id, the gene's symbol and its type.
  for (std::string& name : names_) {
    const std::size_t tab = name.find('\t');
    if (tab != std::string::npos) name = name.substr(tab + 1, name.find('\t', tab + 1) - tab - 1);
  }
}

void Presenter::check_width(std::uint64_t width) const {
  if (arguments_.names.empty() || width == 0 || width == names_.size()) return;
  throw InputError{fmt::format("there are {} features, but {} lists {} names; is --samples right?",
                               width, arguments_.names, names_.size())};
}

void Presenter::check(const AnySketch& sketch, bool complete) const {
  PairOptions pairs = arguments_.pairs;
  pairs.partial = !complete;
  if (const auto* const matrix = std::get_if<EigenSketch>(&sketch))
    require_solvable(*matrix, pairs);
}

Answer Presenter::solve(const AnySketch& sketch, const std::vector<InputRecord>& inputs,
                        bool running, std::size_t workspace) const {
  Answer answer{.complete = !running && complete(inputs)};
  for (const InputRecord& input : inputs) answer.cut_off += input.cut_off;
  PairOptions pairs = arguments_.pairs;
  pairs.partial = !answer.complete;
  pairs.workspace = workspace;
  pairs.whole_vectors = arguments_.vectors.ends_with(".npy");
  pairs.bounded_lists = true;
  if (const auto* const matrix = std::get_if<EigenSketch>(&sketch)) {
    // During a pass, signals and the last line of the terminal are the reader's.
    std::optional<StopOnSignal> signals;
    std::optional<SolveMeter> meter;
    if (!running) {
      signals.emplace();
      pairs.watch = [&meter = meter.emplace(pairs.count)](const SolveProgress& progress) {
        meter.show(progress);
        return !StopOnSignal::stopped();
      };
    }
    answer.result = top_eigenpairs(*matrix, pairs);
  } else if (const auto* const regression = std::get_if<RegressionSketch>(&sketch)) {
    answer.result =
        least_squares(*regression, {.ridge = arguments_.fit.ridge, .partial = !answer.complete});
  } else {
    Components components = principal_components(std::get<PcaSketch>(sketch), pairs);
    check_width(components.order);
    // LIBSVM declares no width, and counts from 1 as a rule.
    const std::uint64_t first = components.order > 0 ? components.first_id : 1;
    for (Eigenpair& pair : components.pairs) {
      for (std::size_t at = 0; at < pair.ids.size(); ++at) {
        if (pair.ids[at] - first < names_.size()) pair.indices[at] = names_[pair.ids[at] - first];
      }
    }
    if (components.vectors && !names_.empty())
      components.vectors =
          std::make_shared<WholeVectors>(components.vectors->with_names(names_, first));
    answer.result = std::move(components);
  }
  return answer;
}

void Presenter::show(const Answer& answer) const {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  if (!arguments_.vectors.empty() && pairs != nullptr) write_vectors(arguments_.vectors, *pairs);
  if (!arguments_.report.empty()) write_file(arguments_.report, as_page(answer));
  if (!arguments_.json) {
    print(as_table(answer) + (arguments_.every ? "\n" : ""));
    return;
  }
  if (pairs != nullptr && !pairs->note.empty()) warn(pairs->note);
  print("");
  TextFile out{"-"};
  write_json(answer, out);
  out.finish();
}

}  // namespace weir::cli
