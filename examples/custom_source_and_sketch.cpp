// A source and a sketch of the host's own. The sketch gets merging and state files for free.
#include <iostream>

#include <weir/engine/graph.hpp>
#include <weir/io/state_file.hpp>

namespace {

class Trace final : public weir::Sketch {
 public:
  void update(const weir::Batch& batch) override {
    for (const weir::Entry& entry : batch.entries)
      sum += entry.row == entry.column ? entry.value : 0;
  }
  [[nodiscard]] weir::Snapshot snapshot() const override {
    return {.kind = "trace", .facts = {{"sum", sum}}};
  }
  void merge(const weir::Snapshot& other) override {
    snapshot().require_match(other);
    sum += other.fact<double>("sum");
  }
  void fade(double factor) override { sum *= factor; }
  [[nodiscard]] std::size_t memory() const override { return sizeof(sum); }

  double sum = 0;
};

weir::Source identity_matrix(std::uint64_t order) {
  return weir::Source{[order, schema = std::make_shared<weir::Schema>()](weir::Outlet& outlet) {
    for (std::uint64_t at = 0; at < order && !outlet.stopping(); ++at) {
      outlet.send(sizeof(weir::Entry), [&](weir::Parcel& parcel) {
        parcel.batch.schema = schema;
        parcel.batch.entries.push_back({at, at, 1});
      });
    }
  }};
}

}  // namespace

int main() {
  Trace trace;
  weir::run(identity_matrix(500), trace);
  const std::string saved = weir::encode_state({trace.snapshot()});
  trace.merge(weir::decode_state(saved).sketch);
  std::cout << "twice the trace is " << trace.sum << '\n';
  return trace.sum == 1000 ? 0 : 1;
}
