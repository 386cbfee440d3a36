// The whole runtime. Linear algebra is in <runnel/linalg.hpp>.
#pragma once

#include <runnel/access.hpp>
#include <runnel/atomic.hpp>
#include <runnel/buffer.hpp>
#include <runnel/by_range.hpp>
#include <runnel/config.hpp>
#include <runnel/copy.hpp>
#include <runnel/current_stream.hpp>
#include <runnel/device_attributes.hpp>
#include <runnel/enums.hpp>
#include <runnel/error.hpp>
#include <runnel/event.hpp>
#include <runnel/executor.hpp>
#include <runnel/label.hpp>
#include <runnel/native_context.hpp>
#include <runnel/operation.hpp>
#include <runnel/options.hpp>
#include <runnel/parallel_for.hpp>
#include <runnel/portable.hpp>
#include <runnel/raw_memory.hpp>
#include <runnel/reduce.hpp>
#include <runnel/scan.hpp>
#include <runnel/shutdown.hpp>
#include <runnel/sim.hpp>
#include <runnel/stream.hpp>
#include <runnel/timer.hpp>
