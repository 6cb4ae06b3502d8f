#include "engine/workers/worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <omp.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "engine/workers/channel.h"
#include "kernelgate/error.h"
#include "verify/execute/guard_pages.h"
#include "verify/execute/interruption.h"

namespace kernelgate::engine {
namespace {

constexpr std::size_t kMostOutputBytes = 64 << 10;
/// How often a waiting parent looks at the clock and for an interruption.
constexpr int kTickMilliseconds = 50;

/// A compiler may hang too.
constexpr double kLongestPauseSeconds = 1800;

bool is_worker = false;

void require(int error, const char* what) {
  if (error != 0) throw std::system_error(error, std::generic_category(), what);
}

void append_pointers(const std::vector<std::string>& texts, std::vector<char*>& pointers) {
  for (const std::string& text : texts) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
}

/// Under OMP_PROC_BIND, OpenMP has pinned this program to its first place, and a worker would take
/// that for the whole machine. While this lives, the calling thread has every place again.
class EveryPlace {
 public:
  EveryPlace() {
    sched_getaffinity(0, sizeof(own_), &own_);
    cpu_set_t all = own_;
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> cpus(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, cpus.data());
      for (const int cpu : cpus) {
        CPU_SET(cpu, &all);
      }
    }
    sched_setaffinity(0, sizeof(all), &all);
  }
  EveryPlace(const EveryPlace&) = delete;
  EveryPlace& operator=(const EveryPlace&) = delete;
  ~EveryPlace() { sched_setaffinity(0, sizeof(own_), &own_); }

 private:
  cpu_set_t own_{};
};

/// The worker gets a process group of its own, so that Ctrl-C reaches only the parent.
pid_t spawn(const WorkerCommand& command, int channel, int output) {
  std::vector<char*> words;
  append_pointers(command.words, words);
  // Of two entries with one name, getenv finds the first.
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    environment.push_back(*entry);
  }
  append_pointers(command.defaults, environment);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, channel, kWorkerChannel);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t process = 0;
  const EveryPlace unpinned;
  const int error = posix_spawn(&process, command.program.c_str(), &files, &attributes,
                                words.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  require(error, "cannot start a worker");
  return process;
}

}  // namespace

Worker::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

Worker::Worker(const WorkerCommand& command) {
  const auto connect = [](int type, Descriptor& ours, Descriptor& theirs) {
    std::array<int, 2> ends{};
    const bool made = socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) == 0;
    require(made ? 0 : errno, "cannot connect to a worker");
    ours.number = ends[0];
    theirs.number = ends[1];
  };
  Descriptor channel;
  Descriptor output;
  connect(SOCK_SEQPACKET, channel_, channel);
  connect(SOCK_STREAM, output_, output);
  process_ = spawn(command, channel.number, output.number);
}

Worker::~Worker() {
  if (process_ != 0) end();
}

bool Worker::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

std::string Worker::end() {
  kill(-process_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(process_, &status, 0));
  process_ = 0;
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

void Worker::collect_output(std::string& output) {
  // The buffer is larger than a socket's, so one call takes all the output before a message.
  thread_local std::string buffer(std::size_t{1} << 20, '\0');
  const ssize_t size = recv(output_.number, buffer.data(), buffer.size(), MSG_DONTWAIT);
  output.append(buffer, 0, std::max<ssize_t>(size, 0));
  output.erase(0, output.size() - std::min(output.size(), kMostOutputBytes));
}

WorkerResponse Worker::ask(std::string request,
                           const std::function<double(const std::string&)>& seconds_for) {
  send_message(channel_.number, {Message::Kind::request, std::move(request)});
  WorkerResponse response;
  Stopwatch in_stage;
  double limit = 0;
  double paused = 0;
  std::optional<Stopwatch> in_pause;
  while (!response.reply && response.ending.empty()) {
    if (verify::is_interrupted()) throw verify::Interrupted();
    std::array<pollfd, 2> sources{{{channel_.number, POLLIN}, {output_.number, POLLIN}}};
    poll(sources.data(), sources.size(), kTickMilliseconds);
    if (sources[1].revents != 0) collect_output(response.output);
    if (sources[0].revents == 0) {
      // A process that a kernel has started may hold the channel open.
      if (has_ended() && poll(sources.data(), 1, 0) == 0) response.ending = end();
      const bool is_late = in_pause ? in_pause->seconds() > kLongestPauseSeconds
                                    : in_stage.seconds() > limit + paused;
      if (process_ == 0 || response.stage.empty() || !is_late) continue;
      end();
      response.timed_out = true;
      response.ending = in_pause ? fmt::format("compiled for over {} s", kLongestPauseSeconds)
                                 : fmt::format("did not return within {:.3g} s", limit);
    } else if (std::optional<Message> message = receive_message(channel_.number); !message) {
      response.ending = end();
    } else if (message->kind == Message::Kind::stage) {
      response.stage = std::move(message->text);
      in_stage = {};
      paused = 0;
      if (!response.stage.empty()) limit = seconds_for(response.stage);
    } else if (message->kind == Message::Kind::pause) {
      in_pause.emplace();
    } else if (message->kind == Message::Kind::resume) {
      paused += std::exchange(in_pause, std::nullopt).value_or(Stopwatch()).seconds();
    } else if (message->kind == Message::Kind::reply) {
      response.reply = std::move(message->text);
    } else {
      throw Error(message->text);
    }
  }
  collect_output(response.output);
  return response;
}

void pause_time_limit(bool is_paused) {
  if (is_worker)
    send_message(kWorkerChannel, {is_paused ? Message::Kind::pause : Message::Kind::resume, {}});
}

void serve(const std::function<std::string(const std::string&, const Announce&)>& reply_to) {
  is_worker = true;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(kWorkerChannel, F_SETFD, FD_CLOEXEC);
  // A kernel may crash thousands of times, and what it printed just before is the best clue.
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  // A sanitizer's handler would bury the explanation under its own report.
  std::signal(SIGSEGV, SIG_DFL);
  const verify::ExplainedGuardFaults explained;

  const Announce announce = [](std::string_view stage) {
    send_message(kWorkerChannel, {Message::Kind::stage, std::string(stage)});
  };
  while (const std::optional<Message> request = receive_message(kWorkerChannel)) {
    Message answer{Message::Kind::error};
    try {
      answer = {Message::Kind::reply, reply_to(request->text, announce)};
    } catch (const std::bad_alloc&) {
      answer.text = "out of memory";
    } catch (const std::exception& error) {
      answer.text = error.what();
    }
    std::fflush(stdout);
    send_message(kWorkerChannel, answer);
  }
}

}  // namespace kernelgate::engine
