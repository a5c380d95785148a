#pragma once

#include <string>
#include <vector>

#include <weir/operators/regression/fit.hpp>

// A fit, for people to read.
namespace weir {

std::vector<std::string> fit_headline(const Fit& fit);
std::string fit_table(const Fit& fit);
std::vector<std::string> fit_footnotes(const Fit& fit);

/// All of them, or the largest of a fit that was too wide for a Gram matrix.
std::vector<Coefficient> shown_coefficients(const Fit& fit);

/// "95% interval"
std::string interval_heading(const Fit& fit);

}  // namespace weir
