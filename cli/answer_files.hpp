#pragma once

#include <string>

#include <weir/jobs/answer.hpp>

#include "text_file.hpp"

namespace weir::cli {

/// Each ends in a line break.
void write_json(const Answer& answer, TextFile& out);
std::string as_page(const Answer& answer);

}  // namespace weir::cli
