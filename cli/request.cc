#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "engine/libraries.h"
#include "engine/option_table.h"
#include "kernelgate/error.h"
#include "reports/model/provenance.h"

namespace kernelgate::cli {
namespace {

using enum engine::Command;

void add_option(CLI::App& command, const engine::OptionSpec& spec, engine::Options& options) {
  const std::string value_name(spec.member.form.value_name);
  const auto set = [&spec, &options](const std::string& word) { spec.set(options, word); };
  if (value_name.empty()) {
    command.add_flag_callback(spec.flag(), [set] { set("true"); }, spec.help);
  } else if (spec.member.may_repeat) {
    const auto set_each = [set](const std::vector<std::string>& words) {
      std::ranges::for_each(words, set);
    };
    command.add_option_function<std::vector<std::string>>(spec.flag(), set_each, spec.help)
        ->type_name(spec.is_positional ? "FILE" : value_name)
        ->allow_extra_args(spec.is_positional);
  } else {
    command.add_option_function<std::string>(spec.flag(), set, spec.help)->type_name(value_name);
  }
}

/// Adds a subcommand with its rows of the option table.
CLI::App& add_command(CLI::App& parent, Request& request, engine::Command which, Perform perform,
                      const std::string& name, const std::string& help) {
  CLI::App& command = *parent.add_subcommand(name, help);
  command.preparse_callback([&request, which, perform](std::size_t /*words*/) {
    request.perform = perform;
    request.options = default_options(which);
  });
  for (const engine::OptionSpec* spec : options_of(which)) {
    add_option(command, *spec, request.options);
  }
  return command;
}

void add_kernel_commands(CLI::App& app, Request& request) {
  add_command(app, request, kList, list_command, "list", "Show operators, types and backends")
      .add_flag("--arguments", request.show_arguments, "Show each operator's arguments");
  add_command(app, request, kVerify, verify_command, "verify",
              "Check kernels against the references");
  CLI::App& run = add_command(app, request, kRun, run_command, "run",
                              "Make one call, and save the case with its outputs");
  run.add_option("CASEFILE", request.options.case_files, "The operator, inputs and attributes")
      ->required()
      ->expected(1);
  run.add_option("--out", request.out, "The case file to write")->type_name("FILE")->required();
  add_command(app, request, kCheck, check_command, "check",
              "Judge the outputs stored in case files")
      .add_option("CASEFILE", request.options.case_files, "Inputs and outputs, made anywhere")
      ->required();
  add_command(app, request, kBench, bench_command, "bench",
              "Time kernels against the roofline and peers");
  add_command(app, request, kSelftest, selftest_command, "selftest",
              "Try the gate on planted faults and sound kernels");
}

void add_compare(CLI::App& app, Request& request) {
  CLI::App& compare = add_command(app, request, kCompare, compare_command, "compare",
                                  "Find regressions from BASE to HEAD, and time libraries");
  compare.add_option("FILES", request.result_files, "Two plug-in libraries, or two result files")
      ->type_name("BASE HEAD")
      ->required()
      ->expected(2);
  compare.callback([&compare, &request] {
    const bool libraries = engine::is_library(request.result_files[0]);
    if (libraries != engine::is_library(request.result_files[1])) {
      throw Error("compare takes two libraries or two result files, and only " +
                  request.result_files[libraries ? 0 : 1] + " is a library");
    }
    if (libraries) request.options.plugins = std::exchange(request.result_files, {});
    for (const CLI::Option* given : compare.parse_order()) {
      const std::string name = given->get_name();
      if (libraries || name == "FILES" || name == "--min-effect" || name == "--json") continue;
      throw Error(name + " is for two libraries, and not for result files");
    }
  });
}

void add_result_commands(CLI::App& app, Request& request) {
  Request::History& given = request.history;
  CLI::App& report = add_command(app, request, kReport, report_command, "report",
                                 "Merge result files, and write every report");
  report.add_option("RESULT", request.result_files, "Whole runs, or all the shards of one")
      ->required();
  report.add_option("--out", request.out, "Where to write")->type_name("FOLDER")->required();
  report.add_option("--history", given.file, "Show this history too")->type_name("FILE");

  CLI::App& history = *app.add_subcommand("history", "Keep results over commits, and find steps");
  history.require_subcommand(1);
  static constexpr std::string_view kHistoryFile = "kernelgate-history.db";
  history.callback([&given] {
    if (given.file.empty()) given.file = kHistoryFile;
  });
  CLI::App& add = add_command(history, request, kNoCommand, history_add_command, "add",
                              "Add the results of one commit");
  add.add_option("RESULT", request.result_files, "Whole runs, or all the shards of one")
      ->required();
  add.add_option("--commit", given.commit, "Its name; by default the commit of kernelgate itself");
  add.add_option("--commit-time", given.commit_time, "Orders the commits; by default now")
      ->type_name("UNIX_SECONDS")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{99'999'999'999}));
  add.add_option("--machine", given.machine, "Its name; by default its CPU, threads and GPU");

  CLI::App& show = add_command(history, request, kHistoryShow, history_show_command, "show",
                               "Show trends, and the commits where they step");
  show.add_option("--machine", given.machine, "Just the machines with this in their name");
  for (CLI::App* command : {&report, &show}) {
    command->add_option("--last", given.last, "The commits to look at; by default 500")
        ->check(CLI::Range(1, 5000));
  }
  for (CLI::App* command : {&add, &show}) {
    command->add_option("--history", given.file, "By default " + std::string(kHistoryFile))
        ->type_name("FILE");
  }
}

}  // namespace

std::optional<Request> parse_request(std::span<const std::string> words, std::ostream& out) {
  Request request;
  CLI::App app("Verifies and benchmarks mixed-precision training kernels.", "kernelgate");
  app.footer(
      "Exit status: 0 passed, 1 a failure or a regression, 2 bad usage or input, or nothing "
      "checked; 130 interrupted.");
  app.set_version_flag("--version", "kernelgate " + reports::this_build().version);
  app.require_subcommand(0, 1)->ignore_case();
  add_kernel_commands(app, request);
  add_compare(app, request);
  add_result_commands(app, request);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::Success& help) {
    app.exit(help, out);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) + " (--help lists the options)");
  }
  if (request.perform == nullptr) throw Error("name a command\n\n" + app.help());
  return request;
}

}  // namespace kernelgate::cli
