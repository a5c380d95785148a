#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/demand.hpp>
#include <weir/engine/memory.hpp>

namespace weir {

class Decoder;

/// A stretch of input.
struct Extent {
  std::uint64_t bytes = 0;
  std::uint64_t lines = 0;
  std::uint64_t skipped_lines = 0;  ///< Those of them that are neither a record nor the header.
};

/// A pooled buffer on its way through the graph: first raw bytes, then the batch parsed from them.
struct Parcel {
  /// What one sink has made of the batch so far.
  struct Prepared {
    Batch batch;  ///< After the sink's own operators, if it has any.
    std::any work;
  };

  /// Bytes of a file that the decoder is to fetch itself.
  struct Range {
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  std::shared_ptr<Decoder> decoder;  ///< Null if the source filled in the batch itself.
  Buffer<char> bytes;
  Batch batch;
  Buffer<std::uint32_t> kept;  ///< The records that pass the graph's filter, if it has one.
  Batch filtered;              ///< A copy of those.
  std::vector<Prepared> prepared;
  Range range;
  Extent parsed;      ///< How much of `bytes` the batch stands for.
  bool last = false;  ///< The input ended here in good order.
  /// A fault that follows the batch's records. It travels with them, so that the records before
  /// it are kept and the first fault in the stream is the one reported, whatever the timing.
  std::exception_ptr failure;

  /// A later step sees only records before any earlier fault, so its own fault comes first in the
  /// stream and replaces that.
  template <typename Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      failure = std::current_exception();
    }
  }
};

/// Turns the parcels of one input into batches. A step that throws leaves the good records in
/// the batch.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Runs on many parcels at once.
  virtual void parse(Parcel& parcel) const = 0;

  /// Runs in stream order before the operators, for what depends on earlier records.
  virtual void settle(Parcel& parcel) = 0;

  /// Runs in stream order after the sinks. Throwing ends the pass.
  virtual void commit(Parcel& parcel) = 0;

  /// False once the rest of this input is to be dropped while the pass goes on.
  [[nodiscard]] virtual bool wanted() const { return true; }
};

/// Where a source delivers. Any number of threads may use it, but none of TBB's workers.
class Outlet {
 public:
  virtual ~Outlet() = default;

  /// Waits for a free parcel, lets `fill` put about `bytes` of input in it, and sends it on.
  virtual void send(std::size_t bytes, const std::function<void(Parcel&)>& fill) = 0;

  /// Runs `task(0)` to `task(count - 1)` on the graph's threads, and waits for them. They must not
  /// wait for input.
  virtual void share_out(std::size_t count, const std::function<void(std::size_t)>& task) = 0;
  [[nodiscard]] virtual std::size_t threads() const = 0;

  /// True once the source should return. It must look at least ten times a second.
  [[nodiscard]] virtual bool stopping() const = 0;

  [[nodiscard]] virtual const MemoryPlan& plan() const = 0;
  [[nodiscard]] virtual const Demand& demand() const = 0;
};

/// A stream that can be read once. It runs on a thread of its own, so it may block.
class Source {
 public:
  explicit Source(std::function<void(Outlet&)> read) : read_{std::move(read)} {}
  Source(Source&&) noexcept = default;
  Source& operator=(Source&&) noexcept = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() = default;

  void send_to(Outlet& outlet) && { std::exchange(read_, nullptr)(outlet); }

 private:
  std::function<void(Outlet&)> read_;
};

}  // namespace weir
