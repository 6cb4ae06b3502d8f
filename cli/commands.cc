#include "cli/commands.h"

#include <iostream>
#include <map>
#include <new>

#include "kernelgate/cuda_sim.h"
#include "kernelgate/eigen.h"
#include "verify/selftest/specimen.h"
#include "verify/workers/interruption.h"

namespace kernelgate::cli {

Registry make_harness_registry(const Request& request) {
  Registry registry = make_registry(request.simd);
  registry.add_backend(make_cuda_sim_backend(request.seed));
  registry.add_backend(make_xpu_backend(request.xpu));
  registry.add_backend(make_eigen_backend());
  if (request.command == "selftest") {
    for (const verify::Specimen& specimen : verify::specimens()) {
      registry.add_backend(specimen.backend);
    }
  }
  return registry;
}

ExitStatus perform_command(Session& session) {
  const std::map<std::string, ExitStatus (*)(Session&)> commands{
      {"list", list_command},
      {"verify", verify_command},
      {"run", run_command},
      {"check", check_command},
      {"bench", bench_command},
      {"selftest", selftest_command},
      {"compare", compare_command},
      {"report", report_command},
      {"history add", history_add_command},
      {"history show", history_show_command},
  };
  return commands.at(session.request().command)(session);
}

ExitStatus run_command_line(std::span<const std::string> words, const Console& console,
                            const Means& means) {
  try {
    const std::optional<Request> request = parse_request(words, console.out);
    if (!request) return kPassed;
    const verify::InterruptionScope interruption;
    Session session(*request, console, means);
    return perform_command(session);
  } catch (const verify::Interrupted&) {
    console.errors << "kernelgate: interrupted\n";
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    console.errors << "kernelgate: out of memory\n";
  } catch (const std::exception& error) {
    console.errors << "kernelgate: " << error.what() << '\n';
  }
  return kBadRequest;
}

void work_for(std::span<const std::string> words) {
  std::optional<Request> request;
  std::optional<Workshop> workshop;
  verify::serve([&](const std::string& job, const verify::Announce& announce) {
    // Within the first job, so that an error or a death in here reaches the parent.
    if (!workshop) {
      const Request& parsed = request.emplace(parse_request(words, std::cout).value_or(Request()));
      workshop.emplace(parsed, make_harness_registry(parsed), announce);
    }
    return encode(workshop->perform(decode_job(job)));
  });
}

}  // namespace kernelgate::cli
