#include "core/native_slot.hpp"

#include <runnel/stream.hpp>
#include <utility>

#include "core/executor_state.hpp"
#include "core/text.hpp"

namespace runnel::core {

template <class Function>
void NativeSlot::with_device(Function function) {
  auto call = [&function](NativeContext& /*self*/) { function(); };
  detail::NativeBody body(detail::bind_arguments(call));
  native_->issue(body, *this);
}

NativeSlot::~NativeSlot() {
  const auto destroy = [this] {
    while (!handles_.empty()) handles_.pop_back();  // a later handle may use an earlier one
  };
  try {
    native_ && !handles_.empty() ? with_device(destroy) : destroy();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

std::unique_ptr<backend::NativeGraph> NativeSlot::capture(std::span<const backend::CaptureStep> steps) {
  for (;;) {
    std::unique_ptr<backend::NativeGraph> graph;
    std::exception_ptr error;
    capturing_ = true;
    try {
      graph = native_->capture(steps, *this);
    } catch (...) {
      error = std::current_exception();
    }
    capturing_ = false;
    const auto wanted = std::exchange(wanted_, {});
    if (wanted.first == nullptr && error) std::rethrow_exception(error);
    if (wanted.first == nullptr) return graph;
    with_device([&] { find_or_make(*wanted.first, wanted.second); });
  }
}

Backend NativeSlot::backend() const noexcept { return executor_.backend; }

int NativeSlot::device_id() const noexcept { return executor_.device_id; }

void* NativeSlot::find_or_make(const std::type_info& type, Factory make) {
  for (const auto& [held_type, handle] : handles_) {
    if (held_type == type) return handle.get();
  }
  if (capturing_) {
    wanted_ = {&type, make};
    throw Error("a handle cannot be made while a graph is captured");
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
