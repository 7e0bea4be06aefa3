// The system's calls for worker processes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace envbatch {

#if defined(_WIN32)

// Gives the handle of a new job that holds the process and all that it starts from now on. They are
// killed when the handle is closed, as it is however this process ends.
std::intptr_t enclose_in_job(std::uint32_t process_id);

#else

// Starts a thread that kills this process's group once `parent` is no longer its parent. Linux's
// own signal for that comes when the thread that started the process ends, which may be much
// sooner.
void end_with_parent(int parent);

// Leaves the child unreaped, so that no other process can take its id. On macOS, Python has no call
// for this before 3.13.
bool has_exited(int child);

#endif

// The descriptor of a socket, or on Windows the handle of an overlapped pipe.
using Channel = std::intptr_t;

// For both, a channel whose other end has gone has a message. Neither takes the message.
bool has_message(Channel channel);
// A signal may end the wait early.
void await_message(Channel channel);

// The rest does nothing except on Linux.

// Never waits, and ignores a socket that is full or closed.
void offer_packet(Channel socket, const void* bytes, std::size_t size);

// For a word in shared memory, and less than a second. False if a signal ended the sleep, or the
// system has no such sleep.
bool sleep_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, double seconds);
void wake_sleeper(std::atomic<std::uint32_t>& word);

}  // namespace envbatch
