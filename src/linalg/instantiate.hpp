// Instantiates templates for the four scalar types.
#pragma once

#include <complex>

#define RUNNEL_FOR_EACH_SCALAR(INSTANTIATE) \
  INSTANTIATE(float);                       \
  INSTANTIATE(double);                      \
  INSTANTIATE(std::complex<float>);         \
  INSTANTIATE(std::complex<double>)
