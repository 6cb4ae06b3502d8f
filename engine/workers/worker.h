// A worker is this program started again, never a bare fork, which would hang OpenMP.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kernelgate::engine {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct WorkerCommand {
  std::string program;
  /// The command line, starting with the program's name.
  std::vector<std::string> words;
  /// `NAME=VALUE`, for names that the environment does not set itself.
  std::vector<std::string> defaults = {};
};

/// What came of a request.
struct WorkerResponse {
  /// Absent if the worker ended, or was ended.
  std::optional<std::string> reply;
  /// The kernel or plug-in that it was in at that moment, if any, and how it ended.
  std::string stage;
  std::string ending;
  bool timed_out = false;
  /// The end of what it printed.
  std::string output;
};

/// The parent's side. It ends with the thread that made it, and is of no use after a missing reply.
class Worker {
 public:
  /// Throws std::system_error.
  explicit Worker(const WorkerCommand& command);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// `seconds_for` gives each stage its time limit. Throws Error if the worker finds the request
  /// bad, and Interrupted.
  WorkerResponse ask(std::string request,
                     const std::function<double(const std::string&)>& seconds_for);

 private:
  class Descriptor {
   public:
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();
    int number = -1;
  };

  void collect_output(std::string& output);
  bool has_ended() const;
  /// Kills it and all that it has started, and says how it ended.
  std::string end();

  pid_t process_ = 0;
  Descriptor channel_;
  Descriptor output_;
};

/// In a worker, stops or restarts the clock of the present stage's time limit. Elsewhere it does
/// nothing.
void pause_time_limit(bool is_paused);

using Announce = std::function<void(std::string_view stage)>;

/// The worker's side: replies to each request until the parent has gone.
void serve(const std::function<std::string(const std::string& request, const Announce&)>& reply_to);

}  // namespace kernelgate::engine
