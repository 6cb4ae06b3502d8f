#include <ctime>

#include "cli/commands.h"
#include "kernels/core/text.h"
#include "reports/history/history.h"
#include "reports/shards.h"

namespace kernelgate::cli {
namespace {

std::string history_file(const Request& request) {
  return request.history.file.empty() ? std::string(kHistoryFile) : request.history.file;
}

std::string commit_of(const Session& session, const reports::Results& results) {
  if (const std::string& given = session.request().history.commit; !given.empty()) return given;
  for (const reports::AccuracyResult& result : results.accuracy) {
    const std::string& backend = result.subject.backend;
    if (std::ranges::count(session.registry().backends(), backend, &Backend::name) != 0) continue;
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

template <class Items, class Test>
bool admits(const Items& filter, const Test& test) {
  return filter.empty() || std::ranges::any_of(filter, test);
}

}  // namespace

ExitStatus history_add_command(Session& session) {
  const Request& request = session.request();
  const reports::Results results = reports::read_merged(request.files);
  if (!results.complete) throw Error("these results are of an interrupted run, and were not added");
  const reports::Entry entry{commit_of(session, results),
                             request.history.commit_time.value_or(std::time(nullptr)),
                             request.history.machine};
  const std::int64_t added = add_to_history(history_file(request), entry, results);
  session.console().out << "Added " << reports::counted(added, "new figure") << " for "
                        << entry.commit << " to " << history_file(request) << '\n';
  return kPassed;
}

ExitStatus history_show_command(Session& session) {
  const Request& request = session.request();
  const verify::Selection& selection = session.selection();
  const auto is_wanted = [&](const reports::Series& series) {
    return admits(selection.operators, [&](const Schema* one) { return one->name == series.op; }) &&
           admits(selection.dtypes, [&](DType one) { return name_of(one) == series.dtype; }) &&
           admits(request.backends,
                  [&](std::string_view one) { return same_name(trimmed(one), series.backend); }) &&
           admits(request.cases,
                  [&](std::string_view one) { return same_name(one, series.cases); }) &&
           series.machine.find(request.history.machine) != std::string::npos;
  };
  std::vector<reports::Trend> trends =
      reports::read_history(history_file(request), request.history.last, is_wanted);
  if (trends.empty()) throw Error(history_file(request) + " holds nothing that fits the request");
  find_steps(trends, request.effect);
  print_trends(session.console().out, trends, !request.cases.empty());
  return kPassed;
}

}  // namespace kernelgate::cli
