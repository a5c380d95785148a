#pragma once

#include <string>
#include <string_view>

#include <CLI/CLI.hpp>

#include <weir/engine/fields.hpp>

namespace weir::cli {

/// Offers a table's options, which show its values as their defaults. What is given goes to
/// `settings`. Options that the command has already are passed over.
void offer(CLI::App& command, const Fields& table, const std::string& group, Settings& settings);

}  // namespace weir::cli
