// The sections of the table.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace runnel::benchmarks {

void compare_tasks();
void compare_allocation();
void compare_compilation(const std::filesystem::path& scratch);
void compare_kernels();
void compare_cg(const std::filesystem::path& scratch, const std::vector<std::string>& files, bool with_large);
void compare_scaling();
void compare_reading(const std::filesystem::path& scratch);
void compare_sim();

/// The time that all threads take to read so many bytes from memory, measured now.
double seconds_to_read(double byte_count);

}  // namespace runnel::benchmarks
