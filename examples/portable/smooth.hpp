// A plain header: any compiler can call this operation.
#pragma once

#include <runnel/runnel.hpp>

/// Sets each element of the second buffer to the mean of its neighbours in the first, which is a ring.
inline const runnel::Operation<void(runnel::Buffer<const float>, runnel::Buffer<float>)> smooth("example::smooth");
