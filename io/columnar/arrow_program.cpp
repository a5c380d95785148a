#include <weir/io/columnar/arrow_program.hpp>

// The build defines it where it has found Arrow.
#ifndef WEIR_ARROW_VERSION
#define WEIR_ARROW_VERSION "VERSION"
#endif

namespace weir {

const HelperProgram arrow_program{
    .name = "weir-arrow",
    .format = "Parquet and Arrow",
    .packages =
        "libparquet-dev, or libparquet from conda-forge (scripts/setup takes whichever it can get)",
    .if_not_loaded =
        ". To add Apache Arrow, run: micromamba create -p {}/arrow -c conda-forge "
        "libparquet=" WEIR_ARROW_VERSION};

}  // namespace weir
