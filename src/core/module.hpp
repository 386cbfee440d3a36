// Loads the backends that are modules.
#pragma once

#include <memory>
#include <runnel/enums.hpp>

#include "backend_api/device.hpp"

namespace runnel::core {

/// Loads librunnel-<backend>.so from the absolute folders of RUNNEL_MODULE_PATH, or from beside this library. It is
/// never unloaded. Throws Unavailable with the reason.
std::unique_ptr<backend::Provider> start_module(Backend backend);

}  // namespace runnel::core
