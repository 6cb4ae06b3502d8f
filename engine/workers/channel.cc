#include "engine/workers/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace kernelgate::engine {

void send_message(int socket, const Message& message) {
  const std::string packet = static_cast<char>(message.kind) + message.text;
  if (TEMP_FAILURE_RETRY(send(socket, packet.data(), packet.size(), MSG_NOSIGNAL)) >= 0) return;
  if (errno == EPIPE || errno == ECONNRESET) return;
  throw std::system_error(errno, std::generic_category(), "cannot talk to a worker");
}

std::optional<Message> receive_message(int socket) {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC));
  if (size <= 0) return std::nullopt;
  std::string packet(size, '\0');
  if (TEMP_FAILURE_RETRY(recv(socket, packet.data(), packet.size(), 0)) != size)
    return std::nullopt;
  return Message{static_cast<Message::Kind>(packet.front()), packet.substr(1)};
}

}  // namespace kernelgate::engine
