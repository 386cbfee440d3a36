#include "core/native_slot.hpp"

#include <runnel/stream.hpp>

#include "core/executor_state.hpp"
#include "core/text.hpp"

namespace runnel::core {

NativeSlot::~NativeSlot() {
  auto destroy = [this](NativeContext& /*self*/) {
    while (!handles_.empty()) handles_.pop_back();  // a later handle may use an earlier one
  };
  if (!native_ || handles_.empty()) {
    destroy(*this);
    return;
  }
  try {
    detail::NativeBody body(detail::bind_arguments(destroy));
    native_->issue(body, *this);  // selects the handles' device
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

Backend NativeSlot::backend() const noexcept { return executor_.backend; }

int NativeSlot::device_id() const noexcept { return executor_.device_id; }

void* NativeSlot::find_or_make(const std::type_info& type, Factory make) {
  for (const auto& [held_type, handle] : handles_) {
    if (held_type == type) return handle.get();
  }
  constexpr int attempts = 3;
  for (int attempt = 1;; ++attempt) {
    try {
      std::shared_ptr<void> handle = make(*this);
      return handles_.emplace_back(type, std::move(handle)).second.get();
    } catch (const OutOfMemory&) {
      if (attempt == attempts) throw;
    }
    Lock lock;
    executor_.pool.trim(lock, 0);
  }
}

}  // namespace runnel::core
