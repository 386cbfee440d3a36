// Finds the source line of an instruction.
#pragma once

#include <string>

namespace runnel::sim {

/// Such as "heat.cpp:40"; without debug information, such as "app+0x1f40".
std::string source_line_of(const void* instruction);

}  // namespace runnel::sim
