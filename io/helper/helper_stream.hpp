#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/io/bytes/allowance.hpp>
#include <weir/io/bytes/descriptor.hpp>
#include <weir/io/helper/helper_program.hpp>

namespace weir {

/// The bytes that a helper program makes of `file`, whose `on_read` is told of the progress and
/// may stop it. A fault, a crash or an endless loop is an InputError after the bytes before it.
/// The program ends with the stream.
std::shared_ptr<ByteStream> run_helper(const HelperProgram& program,
                                       const std::vector<std::string>& arguments,
                                       std::shared_ptr<Descriptor> file,
                                       const std::shared_ptr<Allowance>& allowance);

}  // namespace weir
