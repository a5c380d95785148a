#include <algorithm>

#include <weir/io/helper/helper_stream.hpp>
#include <weir/io/helper/running_helper.hpp>

namespace weir {
namespace {

// The code and libraries of a helper, with buffers up to the least room.
constexpr std::size_t usual_helper_bytes = 20_MiB;

class HelperStream final : public ByteStream {
 public:
  HelperStream(const HelperProgram& program, const std::vector<std::string>& arguments,
               std::shared_ptr<Descriptor> file, const std::shared_ptr<Allowance>& allowance)
      : allowance_{allowance},
        lease_{allowance, Lease::Use::decompressor},
        room_{std::max(helper::least_room, allowance->room() / 2)},
        helper_{program, allowance->threads(), room_, arguments} {
    helper_.report_to(std::move(file));
    helper_.on_memory = [this](std::size_t bytes, const std::string& what) { lease(bytes, what); };
  }

  Read read(std::span<char> into) override { return helper_.read(into); }

  [[nodiscard]] std::size_t footprint() const override { return usual_helper_bytes + leased_; }

 private:
  void lease(std::size_t bytes, const std::string& what) {
    if (bytes > room_) allowance_->refuse(what, bytes, 2 * static_cast<double>(bytes));
    leased_ = bytes - std::min(bytes, helper::least_room);
    lease_.resize(leased_, what);
  }

  std::shared_ptr<Allowance> allowance_;
  Lease lease_;
  std::size_t room_;
  RunningHelper helper_;
  std::size_t leased_ = 0;
};

}  // namespace

std::shared_ptr<ByteStream> run_helper(const HelperProgram& program,
                                       const std::vector<std::string>& arguments,
                                       std::shared_ptr<Descriptor> file,
                                       const std::shared_ptr<Allowance>& allowance) {
  return std::make_shared<HelperStream>(program, arguments, std::move(file), allowance);
}

}  // namespace weir
