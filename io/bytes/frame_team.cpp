#include <algorithm>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/frame_team.hpp>

namespace weir {

std::unique_ptr<FrameTeam> FrameTeam::create(const Codec& codec, Run run,
                                             const std::shared_ptr<Allowance>& allowance) {
  if (allowance->helpers == nullptr) return nullptr;
  const std::size_t size =
      std::min(allowance->helpers->threads(),
               allowance->room() / 2 / bytes_per_member(run, codec.footprint()));
  // Runs that outgrow the cache cost more than a second thread gains, which would otherwise parse.
  const std::size_t least = run.plain > 2_MiB ? 3 : 2;
  return size < least ? nullptr : std::make_unique<FrameTeam>(codec, run, size, allowance);
}

FrameTeam::FrameTeam(const Codec& codec, Run run, std::size_t size,
                     std::shared_ptr<Allowance> allowance)
    : run_{run}, allowance_{std::move(allowance)}, lease_{allowance_}, members_(size) {
  for (Member& member : members_) member.codec = codec.another();
}

void FrameTeam::Member::decompress(std::size_t room) {
  plain.resize(room);
  std::span<char> output{plain};
  try {
    while (!finished && !output.empty()) {
      const std::size_t before = input.size() + output.size();
      finished = codec->step(input, output) && input.empty();
      if (!finished && input.size() + output.size() == before) codec->truncated();
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }
  unread = std::span{plain}.first(room - output.size());
}

bool FrameTeam::take(std::span<char>& input) {
  std::size_t busy = 0;
  for (Member& member : members_) {
    std::size_t size = 0;
    while (4 * size < 3 * run_.packed) {
      const std::size_t frame =
          member.codec->frame_bytes({input.data() + size, input.size() - size});
      if (frame == 0) break;
      size += frame;
    }
    if (size == 0) break;
    member.input = input.first(size);
    member.finished = false;
    input = input.subspan(size);
    ++busy;
  }
  if (busy == 0) return false;
  allowance_->helpers->share_out(busy,
                                 [&](std::size_t at) { members_[at].decompress(2 * run_.plain); });
  next_ = 0;
  return true;
}

std::size_t FrameTeam::read(std::span<char> into) {
  while (next_ < members_.size()) {
    Member& member = members_[next_];
    if (!member.unread.empty()) {
      const std::size_t count = std::min(into.size(), member.unread.size());
      std::copy_n(member.unread.begin(), count, into.begin());
      member.unread = member.unread.subspan(count);
      return count;
    }
    if (member.failure) std::rethrow_exception(member.failure);
    std::size_t bytes = 0;
    for (const Member& each : members_) bytes += bytes_per_member(run_, each.codec->footprint());
    lease_.resize(bytes, "decompressing its frames side by side");
    // A run that was larger than expected is finished here.
    if (member.finished) {
      ++next_;
    } else {
      member.decompress(2 * run_.plain);
    }
  }
  return 0;
}

}  // namespace weir
