// What a Communicator handle points to.
#pragma once

#include <map>
#include <mutex>
#include <runnel/access.hpp>
#include <runnel/mpi/communicator.hpp>
#include <tuple>

namespace runnel::mpi {

/// Throws Error with the call and MPI's words.
void check(int status, const char* call);

/// Throws Unavailable unless MPI is running.
void require_running();

/// A duplicate that returns its errors.
class OwnComm {
 public:
  explicit OwnComm(MPI_Comm original);
  OwnComm(const OwnComm&) = delete;
  OwnComm& operator=(const OwnComm&) = delete;
  ~OwnComm();

  operator MPI_Comm() const noexcept { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// What must run in the order of submission.
struct Channel {
  enum class Kind { collective, send, receive };

  Kind kind = Kind::collective;
  int rank = 0;
  int tag = 0;

  auto operator<=>(const Channel&) const = default;
};

}  // namespace runnel::mpi

namespace runnel::detail {

struct CommunicatorState {
  CommunicatorState(MPI_Comm comm, const mpi::CommunicatorOptions& options);

  /// An access that orders the channel's work. A failure travels with it, so that no message is matched out of turn.
  Access<char> turn(const Stream& stream, const mpi::Channel& channel);

  /// Whether MPI may be given that backend's device memory.
  bool takes_memory_of(Backend backend) const;

  void check_rank(const char* call, int other) const;

  const mpi::OwnComm collectives;
  const mpi::OwnComm messages;
  const mpi::OwnComm set_up;  // for calls that block their caller, and so have no place among the queued ones
  int rank = 0;
  int size = 0;

 private:
  std::optional<bool> gpu_aware_;
  std::mutex mutex_;
  std::map<mpi::Channel, char> tokens_;
};

}  // namespace runnel::detail
