#pragma once

#include <cstddef>

// Settings of the whole process, which the library leaves to the program.
namespace weir::cli {

/// Call it first.
void set_up_process();

/// Each heap keeps some freed memory, which a small budget cannot afford for every thread.
void limit_heaps(std::size_t memory);

/// Returns `threads`, where 0 is every core, or fewer if a limit on the address space leaves no
/// room for them. Throws a BudgetError if it leaves none for one.
int threads_within_limits(int threads);

}  // namespace weir::cli
