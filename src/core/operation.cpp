#include <fmt/format.h>

#include <array>
#include <mutex>
#include <runnel/error.hpp>
#include <runnel/operation.hpp>

#include "core/options.hpp"

namespace runnel::detail {

struct Implementations::Table {
  std::string name;
  std::mutex mutex;
  std::array<std::shared_ptr<const void>, core::backend_count> by_backend;
};

Implementations::Implementations(std::string_view name) : table_(std::make_shared<Table>()) { table_->name = name; }

const std::string& Implementations::name() const noexcept { return table_->name; }

void Implementations::set(Backend backend, std::shared_ptr<const void> implementation) const {
  const std::lock_guard guard(table_->mutex);
  table_->by_backend.at(static_cast<std::size_t>(backend)).swap(implementation);
}

std::shared_ptr<const void> Implementations::find(Backend backend) const {
  const std::lock_guard guard(table_->mutex);
  const auto& own = table_->by_backend.at(static_cast<std::size_t>(backend));
  const bool falls_back = backend == Backend::reference || backend == Backend::sim;
  return own || !falls_back ? own : table_->by_backend[static_cast<std::size_t>(Backend::omp)];
}

std::shared_ptr<const void> Implementations::require(Backend backend) const {
  if (auto found = find(backend)) return found;
  std::vector<std::string_view> supported;
  for (int index = 0; index < core::backend_count; ++index) {
    if (find(static_cast<Backend>(index))) supported.push_back(to_string(static_cast<Backend>(index)));
  }
  if (supported.empty()) supported.emplace_back("no backend");
  throw Unsupported(fmt::format("operation \"{}\" has no implementation for {}; it runs on {}", name(),
                                to_string(backend), fmt::join(supported, ", ")));
}

}  // namespace runnel::detail
