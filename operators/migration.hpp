#pragma once

#include <weir/engine/snapshot.hpp>

namespace weir {

/// The same state in the current format. Nothing else knows about earlier ones. Its arrays may be
/// views of those of `saved`.
Snapshot migrate(const Snapshot& saved);

/// Only as far as its options go.
Snapshot migrate_options(const Snapshot& saved);

}  // namespace weir
