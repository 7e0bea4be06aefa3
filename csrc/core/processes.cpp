#include "core/processes.hpp"

#if defined(_WIN32)
#include <windows.h>
#else
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#if defined(__linux__)
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#endif

#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

namespace envbatch {

#if defined(_WIN32)

std::intptr_t enclose_in_job(std::uint32_t process_id) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  // With the second, a crash ends the worker at once, where it might wait behind a dialog.
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  const HANDLE process = OpenProcess(PROCESS_SET_QUOTA | PROCESS_TERMINATE, FALSE, process_id);
  const bool is_enclosed =
      job && process &&
      SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
      AssignProcessToJobObject(job, process);
  const auto error = static_cast<int>(GetLastError());
  if (process) CloseHandle(process);
  if (is_enclosed) return reinterpret_cast<std::intptr_t>(job);
  if (job) CloseHandle(job);
  throw std::system_error(error, std::system_category(), "AssignProcessToJobObject");
}

bool has_message(Channel channel) {
  DWORD bytes = 0;
  return !PeekNamedPipe(reinterpret_cast<HANDLE>(channel), nullptr, 0, nullptr, &bytes, nullptr) ||
         bytes > 0;
}

void await_message(Channel channel) {
  // A read of no bytes ends when there are some. Only this thread uses the pipe, so it needs no
  // event of its own.
  const auto pipe = reinterpret_cast<HANDLE>(channel);
  OVERLAPPED read{};
  char nothing = 0;
  DWORD bytes = 0;
  if (!ReadFile(pipe, &nothing, 0, nullptr, &read) && GetLastError() == ERROR_IO_PENDING) {
    GetOverlappedResult(pipe, &read, &bytes, TRUE);
  }
}

#else

void end_with_parent(int parent) {
  std::thread([parent] {
    while (getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    kill(0, SIGKILL);
  }).detach();
}

bool has_exited(int child) {
  siginfo_t news{};
  if (waitid(P_PID, child, &news, WEXITED | WNOHANG | WNOWAIT) != 0) return errno == ECHILD;
  // macOS also tells of a child that is only stopped.
  return news.si_pid == child &&
         (news.si_code == CLD_EXITED || news.si_code == CLD_KILLED || news.si_code == CLD_DUMPED);
}

static bool is_readable(Channel channel, int milliseconds) {
  pollfd entry{static_cast<int>(channel), POLLIN, 0};
  return poll(&entry, 1, milliseconds) > 0;
}

bool has_message(Channel channel) { return is_readable(channel, 0); }
void await_message(Channel channel) { is_readable(channel, -1); }

#endif

#if defined(__linux__)

void offer_packet(Channel socket, const void* bytes, std::size_t size) {
  send(static_cast<int>(socket), bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool sleep_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, double seconds) {
  const timespec rest{0, static_cast<long>(seconds * 1e9)};
  return syscall(SYS_futex, &word, FUTEX_WAIT, value, &rest) == 0 || errno != EINTR;
}

void wake_sleeper(std::atomic<std::uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, 1); }

#else

void offer_packet(Channel, const void*, std::size_t) {}
bool sleep_while_equal(std::atomic<std::uint32_t>&, std::uint32_t, double) { return false; }
void wake_sleeper(std::atomic<std::uint32_t>&) {}

#endif

}  // namespace envbatch
