#pragma once

#include <optional>

#include <weir/io/state_file.hpp>

#include "arguments.hpp"
#include "cluster.hpp"

namespace weir::cli {

/// eigs, pca and regress.
void run_pass(Arguments arguments, std::optional<State> earlier, const Cluster& cluster);

void run_merge(const Arguments& arguments);
void run_solve(const Arguments& arguments);
void run_info(const Arguments& arguments);

/// predict and transform.
void run_apply(const Arguments& arguments);
void run_convert(const Arguments& arguments);
void run_generate(const Arguments& arguments);

}  // namespace weir::cli
