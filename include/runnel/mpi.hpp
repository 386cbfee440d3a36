// All of runnel::mpi.
#pragma once

#include <runnel/linalg.hpp>
#include <runnel/mpi/communicator.hpp>
#include <runnel/mpi/distributed_csr.hpp>
