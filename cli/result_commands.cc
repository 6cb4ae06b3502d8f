// The commands that work on stored results.
#include <ctime>

#include "cli/commands.h"
#include "engine/history.h"
#include "kernelgate/error.h"
#include "reports/model/shards.h"
#include "reports/render/findings.h"
#include "reports/render/formats.h"

namespace kernelgate::cli {

ExitStatus report_command(const Invocation& call) {
  const Request& request = call.request;
  const reports::Results results = reports::read_merged(request.result_files);
  std::vector<reports::Trend> trends;
  if (!request.history.file.empty()) {
    trends = engine::find_trends(request.history.file, request.history.last, "", request.options,
                                 call.environment);
  }
  const std::filesystem::path page = write_reports(request.out, results, trends);
  for (const std::string& line : tallies(results)) {
    call.console.out << line << '\n';
  }
  call.console.out << title_of(status_of(results)) << ". The report is " << page.string() << '\n';
  return engine::has_passed(results) ? kPassed : kFailed;
}

ExitStatus history_add_command(const Invocation& call) {
  const Request::History& given = call.request.history;
  const std::string& file = given.file;
  const reports::Results results = reports::read_merged(call.request.result_files);
  if (!results.complete) throw Error("these results are of an interrupted run, and were not added");
  const reports::Entry entry{
      given.commit.empty() ? engine::commit_of(results, call.environment) : given.commit,
      given.commit_time.value_or(std::time(nullptr)), given.machine};
  const std::int64_t added = add_to_history(file, entry, results);
  call.console.out << "Added " << reports::counted(added, "new figure") << " for " << entry.commit
                   << " to " << file << '\n';
  return kPassed;
}

ExitStatus history_show_command(const Invocation& call) {
  const Request& request = call.request;
  const std::string& file = request.history.file;
  const std::vector<reports::Trend> trends = engine::find_trends(
      file, request.history.last, request.history.machine, request.options, call.environment);
  if (trends.empty()) throw Error(file + " holds nothing that fits the request");
  print_trends(call.console.out, trends, !request.options.case_ids.empty());
  return kPassed;
}

}  // namespace kernelgate::cli
