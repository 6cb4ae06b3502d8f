#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kernelgate::engine {

/// A worker's end of its channel.
inline constexpr int kWorkerChannel = 3;

struct Message {
  enum class Kind : std::uint8_t {
    request,
    /// Names the outside code that the worker is about to run; empty once it is back in its own.
    stage,
    /// That code has started to compile, or has finished.
    pause,
    resume,
    reply,
    /// The request was bad.
    error,
  };
  Kind kind;
  std::string text;
};

/// Each message is one packet on a SOCK_SEQPACKET socket. A send to a process that has ended is
/// dropped.
void send_message(int socket, const Message& message);
/// Waits for a message. Gives nothing once the other end has closed.
std::optional<Message> receive_message(int socket);

}  // namespace kernelgate::engine
