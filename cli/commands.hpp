#pragma once

#include <weir/jobs/job.hpp>

#include "arguments.hpp"

namespace weir::cli {

/// The whole program. Returns its exit status.
int run_command(int count, const char* const* words, const Cluster& cluster);

/// The command of a kind: eigs, pca or regress.
void run_pass(const Arguments& arguments, const Cluster& cluster);

void run_merge(const Arguments& arguments);
void run_solve(const Arguments& arguments);
void run_info(const Arguments& arguments);

/// predict and transform.
void run_scoring(const Arguments& arguments);
void run_convert(const Arguments& arguments);
void run_generate(const Arguments& arguments);

}  // namespace weir::cli
