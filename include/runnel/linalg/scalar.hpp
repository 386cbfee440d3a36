// The element types of the linear algebra.
#pragma once

#include <complex>
#include <concepts>
#include <runnel/buffer.hpp>
#include <type_traits>

namespace runnel::linalg {

template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::complex<float>> ||
                 std::same_as<T, std::complex<double>>;

/// The type of a Scalar's magnitude.
template <Scalar T>
using Real = decltype(std::real(T{}));

/// A parameter that takes Buffer<T> or Buffer<const T>, with T deduced from another.
template <class T>
using Input = std::type_identity_t<Buffer<const T>>;

}  // namespace runnel::linalg
