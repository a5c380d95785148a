#pragma once

#include <optional>

#include <weir/io/reader.hpp>

namespace weir {

/// One named input of a pass, with its place in the ledger.
class Input {
 public:
  /// Lists it in the ledger, if there is one, without opening it.
  Input(std::string path, std::size_t position, const ReadOptions& options, Outlet& outlet);

  /// Only a file can be opened twice.
  [[nodiscard]] bool file() const { return file_; }

  /// Reads the header, unless an earlier pass has finished this input. Different inputs may do
  /// that at the same time.
  void open(const Demand& demand, const std::shared_ptr<Allowance>& allowance);

  /// Null unless it is open.
  [[nodiscard]] Reader* reader() { return reader_.get(); }

  /// Moves past what an earlier pass has taken, and to this pass's share. Returns whether the
  /// reader has anything to send.
  bool start();

  void close() { reader_.reset(); }

 private:
  void continue_earlier_pass(InputRecord& record);

  std::string path_;
  std::string name_;
  bool file_;
  std::size_t place_;
  const ReadOptions* options_;
  Outlet* outlet_;
  std::uint64_t size_ = 0;
  std::uint64_t modified_ = 0;
  std::vector<std::string> notices_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace weir
