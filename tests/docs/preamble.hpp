// What the manual's examples assume.
#pragma once

#undef NDEBUG
#include <gtest/gtest.h>

#include <cassert>
#include <runnel/linalg.hpp>

#ifdef OMPI_SKIP_MPICXX  // runnel::mpi is linked
#include <runnel/mpi.hpp>
#endif

namespace rn = runnel;
namespace la = runnel::linalg;

class Manual : public testing::TestWithParam<std::string> {
 public:
  rn::Executor exec = rn::Executor::open(GetParam());
  rn::Stream stream{exec};
};

INSTANTIATE_TEST_SUITE_P(On, Manual, testing::Values("reference", "omp"),
                         [](const auto& parameter) { return parameter.param; });
