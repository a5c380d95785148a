#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <weir/io/columnar/arrow_helper.hpp>
#include <weir/io/columnar/arrow_program.hpp>

namespace weir {

using columnar::Slot;

struct ArrowHelper::Shared {
  explicit Shared(columnar::SharedSizes wanted) {
    const std::size_t bytes = wanted.bytes();
    void* pages = MAP_FAILED;
    // Going past `ulimit -f` would raise a signal.
    rlimit file_size{};
    ::getrlimit(RLIMIT_FSIZE, &file_size);
    if (bytes <= file_size.rlim_cur && ::ftruncate(number, static_cast<off_t>(bytes)) == 0)
      pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, number, 0);
    // Then all blocks come through the pipe.
    if (pages == MAP_FAILED) return;
    sizes = wanted;
    slots = {static_cast<Slot*>(pages), sizes.slots};
    for (Slot& slot : slots) ::sem_init(&slot.is_free, 1, 1);
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { ::munmap(slots.data(), sizes.bytes()); }

  int number = ::memfd_create("blocks", MFD_CLOEXEC);
  Descriptor file{number};
  columnar::SharedSizes sizes;
  std::span<Slot> slots;
};

ArrowHelper::ArrowHelper(std::size_t threads, std::size_t room, columnar::SharedSizes sizes)
    : room_{room},
      shared_{std::make_shared<Shared>(sizes)},
      process_{arrow_program,
               threads,
               room,
               {std::to_string(shared_->sizes.slots), std::to_string(shared_->sizes.heap)},
               shared_->number} {}

HeldBytes ArrowHelper::hold(std::size_t slot, std::size_t size) {
  if (slot >= shared_->slots.size() || size > Slot::capacity) process_.wrote_nonsense();
  Slot* const held = &shared_->slots[slot];
  return {{held->bytes.data(), size},
          {held, [mapping = shared_](Slot* freed) { ::sem_post(&freed->is_free); }},
          {reinterpret_cast<const char*>(shared_->slots.data()), shared_->sizes.bytes()}};
}

}  // namespace weir
