#include "engine/history.h"

#include "text/text.h"

namespace kernelgate::engine {
namespace {

bool admits(const std::vector<std::string>& filter, std::string_view name) {
  return filter.empty() || std::ranges::any_of(filter, [name](std::string_view wanted) {
           return same_name(wanted, name);
         });
}

}  // namespace

std::string commit_of(const reports::Results& results, const RunEnvironment& environment) {
  const Registry registry = make_registry({}, environment);
  for (const reports::AccuracyResult& result : results.accuracy) {
    const std::string& backend = result.subject.backend;
    if (std::ranges::count(registry.backends(), backend, &Backend::name) != 0) continue;
    throw Error("the results do not know the commit of " + backend + ", so give it with --commit");
  }
  const std::string& commit = results.origin().build.commit;
  const auto is_other = [&](const reports::Origin& origin) {
    return origin.build.commit != commit;
  };
  if (commit == "unknown" || std::ranges::any_of(results.origins, is_other)) {
    throw Error("the results do not name one commit, so give it with --commit");
  }
  return commit;
}

std::vector<reports::Trend> find_trends(const std::string& history, int commits,
                                        const std::string& machine, const Options& options,
                                        const RunEnvironment& environment) {
  std::vector<std::string> dtypes(options.dtypes.size());
  std::ranges::transform(options.dtypes, dtypes.begin(),
                         [](DType dtype) { return name_of(dtype); });
  const auto is_wanted = [&](const reports::Series& series) {
    return admits(options.operators, series.op) && admits(dtypes, series.dtype) &&
           admits(options.backends, series.backend) &&
           admits(options.case_ids, series.cases.substr(0, series.cases.find(" ("))) &&
           series.machine.find(machine) != std::string::npos;
  };
  std::vector<reports::Trend> trends = reports::read_history(history, commits, is_wanted);
  for (const std::string& name : options.operators) {
    // A defined operator is known from the history alone.
    const auto has_it = [&name](const reports::Trend& trend) {
      return admits({name}, trend.series.op);
    };
    if (std::ranges::none_of(trends, has_it)) environment.operators.named(name);
  }
  find_steps(trends, options.effect);
  return trends;
}

}  // namespace kernelgate::engine
