#include "cli/commands.h"

#include <map>
#include <new>

#include "kernelgate/cuda_sim.h"
#include "kernelgate/eigen.h"

namespace kernelgate::cli {

Registry make_harness_registry(const Request& request) {
  Registry registry = make_registry(request.simd);
  registry.add_backend(make_cuda_sim_backend(request.seed));
  registry.add_backend(make_xpu_backend(request.xpu));
  registry.add_backend(make_eigen_backend());
  return registry;
}

ExitStatus run_command_line(std::span<const std::string> words, const Console& console,
                            const std::function<Registry(const Request&)>& make) {
  const std::map<std::string, ExitStatus (*)(Session&)> commands{
      {"list", list_command},   {"verify", verify_command}, {"run", run_command},
      {"check", check_command}, {"bench", bench_command},
  };
  try {
    const std::optional<Request> request = parse_request(words, console.out);
    if (!request) return kPassed;
    const Registry registry = make(*request);
    Session session(*request, registry, console);
    return commands.at(request->command)(session);
  } catch (const std::bad_alloc&) {
    console.errors << "kernelgate: out of memory\n";
  } catch (const std::exception& error) {
    console.errors << "kernelgate: " << error.what() << '\n';
  }
  return kBadRequest;
}

}  // namespace kernelgate::cli
