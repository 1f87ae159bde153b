// OpenMP's team of threads, which Hetero shares with the application.

#ifndef HETERO_RUNTIME_HOST_TEAM_H
#define HETERO_RUNTIME_HOST_TEAM_H

namespace hetero::runtime::host {

/// The size of OpenMP's teams: the processors that this process may use, or
/// `OMP_NUM_THREADS`.
int threadCount();

/// False on a thread that may have lost its team in a fork, and would wait for
/// it for ever. Another thread must run its kernels.
bool canLeadTeam();

/// Runs `body(data)` on each thread of the calling thread's team, or on the
/// calling thread alone if there is no room to start one.
void runInTeam(void (*body)(void *), void *data, int threads);

} // namespace hetero::runtime::host

#endif // HETERO_RUNTIME_HOST_TEAM_H
