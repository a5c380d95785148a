#include "presenter.hpp"

#include <cstdio>

#include <fmt/format.h>

#include <weir/io/bytes/output.hpp>
#include <weir/io/open.hpp>

#include "terminal.hpp"

namespace weir::cli {

Presenter::Presenter(const Arguments& arguments) : arguments_{arguments} {
  if (arguments.pairs.count > most_pairs)
    throw OptionError{fmt::format("-k must be from 1 to {}", most_pairs)};
  if (!(arguments.fit.ridge >= 0 && arguments.fit.ridge < 1e300))
    throw OptionError{"--ridge must be a finite number, and not negative"};
  if (!arguments.vectors.empty() && !arguments.vectors.ends_with(".mtx") &&
      !arguments.vectors.ends_with(".csv")) {
    throw OptionError{"--vectors needs a name that ends in .mtx or .csv"};
  }
  for (const std::string& path : {arguments.save, arguments.vectors, arguments.report}) {
    if (!path.empty()) require_writable(path, arguments.inputs);
  }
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

Answer Presenter::solve(const AnySketch& sketch, const std::vector<InputRecord>& inputs,
                        bool running, std::size_t workspace) const {
  Answer answer{.complete = !running && complete(inputs)};
  for (const InputRecord& input : inputs) answer.cut_off += input.cut_off;
  PairOptions pairs = arguments_.pairs;
  pairs.partial = !answer.complete;
  pairs.workspace = workspace;
  if (const auto* const matrix = std::get_if<EigenSketch>(&sketch)) {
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
    answer.result = std::move(components);
  }
  return answer;
}

void Presenter::show(const Answer& answer) const {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  if (!arguments_.vectors.empty() && pairs != nullptr) write_vectors(arguments_.vectors, *pairs);
  if (!arguments_.report.empty()) write_file(arguments_.report, as_page(answer));
  print(arguments_.json ? as_json(answer) : as_table(answer) + (arguments_.every ? "\n" : ""));
}

}  // namespace weir::cli
