#include "cli/request.h"

#include <CLI/CLI.hpp>

#include "engine/libraries.h"
#include "kernels/xpu/emulator/options.h"
#include "reports/model/provenance.h"
#include "text/text.h"

namespace kernelgate::cli {
namespace {

/// An option that may be repeated, and takes one word each time.
CLI::Option* add_repeatable(CLI::App& command, const std::string& flag, const std::string& value,
                            std::vector<std::string>& values, const std::string& help) {
  return command.add_option(flag, values, help)->type_name(value)->allow_extra_args(false);
}

/// The same, for one whose every word goes to `take`.
CLI::Option* add_each(CLI::App& command, const std::string& flag, const std::string& value,
                      const std::function<void(const std::string&)>& take,
                      const std::string& help) {
  const auto take_all = [take](const std::vector<std::string>& words) {
    std::ranges::for_each(words, take);
  };
  return command.add_option_function<std::vector<std::string>>(flag, take_all, help)
      ->type_name(value)
      ->allow_extra_args(false);
}

/// An option that stands once, and whose value parse(word) gives.
template <class Value, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, Value& value, Parse parse,
                        const std::string& help) {
  return command.add_option_function<std::string>(
      flag, [&value, parse](const std::string& word) { value = parse(word); }, help);
}

void add_definitions(CLI::App& command, Request& request) {
  add_repeatable(command, "--operator", "FILE", request.options.kernels.definitions,
                 "An operator's definition, saved from Python; then the default for --op");
}

void add_filters(CLI::App& command, Request& request) {
  add_definitions(command, request);
  add_repeatable(command, "--op", "LIST", request.options.operators, "Operators; by default all")
      ->delimiter(',');
  const auto add_dtype = [&request](const std::string& word) {
    request.options.dtypes.push_back(parse_dtype(trimmed(word)));
  };
  add_each(command, "--dtype", "LIST", add_dtype, "Types, such as f32,bf16")->delimiter(',');
}

void add_threads(CLI::App& command, Request& request) {
  add_parsed(command, "--threads", request.options.kernels.threads, engine::parse_threads,
             "Threads for a kernel; by default all cores")
      ->type_name("N");
}

void add_backends(CLI::App& command, Request& request, const std::string& help) {
  add_repeatable(command, "--backend", "LIST", request.options.backends, help)->delimiter(',');
  add_repeatable(command, "--plugin", "LIBRARY", request.options.kernels.plugins,
                 "A shared library of kernels; then the default is its backend alone");
  command.add_option("--simd", request.options.kernels.simd,
                     "The cpu backend's target: avx512, avx2, neon or portable");
  add_threads(command, request);
  const auto set_xpu = [&request](const std::string& word) {
    engine::set_xpu_option(request.options.kernels.xpu, word);
  };
  add_each(command, "--xpu", "NAME=VALUE,...", set_xpu,
           "The emulated device: " + listed(xpu::kOptionSpecs, &xpu::OptionSpec::name))
      ->delimiter(',');
}

void add_isolation(CLI::App& command, Request& request) {
  command
      .add_option("--timeout", request.options.timeout, "The time that a kernel gets for one case")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-3, 1e9));
  command
      .add_flag("--in-process", request.options.in_process,
                "Run kernels in this process, for a debugger")
      ->excludes("--timeout");
}

void add_jobs(CLI::App& command, Request& request) {
  command
      .add_option("--jobs", request.options.jobs,
                  "Worker processes; by default one for each core, up to 8")
      ->check(CLI::Range(1, engine::kMostThreads));
}

void add_seed(CLI::App& command, Request& request) {
  add_parsed(
      command, "--seed", request.options.kernels.seed, engine::parse_seed,
      "Seed of the generated inputs, and of the order of work on cuda-sim and xpu; by default 0")
      ->type_name("N");
}

void add_judging(CLI::App& command, Request& request, const std::string& default_level) {
  add_parsed(command, "--level", request.options.level, engine::parse_level,
             "strict or standard; by default " + default_level);
  command.add_option("--json", request.options.result_file, "Write the results to this file")
      ->type_name("FILE");
}

void add_effect(CLI::App& command, Request& request) {
  add_parsed(command, "--min-effect", request.options.effect, engine::parse_effect,
             "The smallest change of time that counts; by default 5")
      ->type_name("PERCENT");
}

void add_warm_cache(CLI::App& command, Request& request) {
  command.add_flag("--warm-cache", request.options.kernels.warm_cache,
                   "Do not empty a GPU's L2 before each call");
}

void add_generation(CLI::App& command, Request& request, const std::string& default_profile) {
  add_filters(command, request);
  add_judging(command, request, "the backend's own");
  const auto add_shape = [&request](const std::string& word) {
    request.options.shapes.push_back(parse_shape(word));
  };
  add_each(command, "--shape", "SHAPE", add_shape, "A shape, such as 4096x1024");
  add_repeatable(command, "--case", "ID", request.options.case_ids, "Just the case with this id");
  add_parsed(command, "--profile", request.options.profile, engine::parse_profile,
             "smoke, quick, full or huge; by default " + default_profile);
  add_seed(command, request);
  add_isolation(command, request);
  add_repeatable(command, "--unchecked", "LIST", request.options.kernels.unchecked,
                 "Outputs in which a plug-in keeps something else, such as variance")
      ->delimiter(',');
  add_parsed(command, "--shard", request.options.shard, engine::parse_shard,
             "Just this part of the cases, counted from 1; report merges the parts")
      ->type_name("I/N");
}

void add_kernel_commands(CLI::App& app, Request& request) {
  CLI::App& list = *app.add_subcommand("list", "Show operators, types and backends");
  add_filters(list, request);
  add_backends(list, request, "Backends; by default all");
  list.add_flag("--arguments", request.show_arguments, "Show each operator's arguments");

  CLI::App& verify = *app.add_subcommand("verify", "Check kernels against the references");
  verify.add_option("CASEFILE", request.options.case_files,
                    "Use these files' inputs, not the sweep");
  add_backends(verify, request, "Backends; by default all");
  add_generation(verify, request, "quick");
  add_jobs(verify, request);
  verify
      .add_option("--budget", request.options.budget,
                  "Run the most varied cases that fit in this time; by default all")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-3, 1e9));
  verify
      .add_option("--failures", request.options.failures_folder,
                  "Save failing cases here; by default " + request.options.failures_folder)
      ->type_name("FOLDER");
  verify
      .add_option("--baseline", request.options.baseline,
                  "Fail only where this result file does not")
      ->type_name("FILE");
  const auto add_input = [&request](const std::string& word) {
    request.options.kernels.inputs.push_back(engine::parse_input(word));
  };
  add_each(verify, "--input", "NAME=FILE[:TENSOR]", add_input,
           "A tensor from a .npy or safetensors file");
  const auto add_attribute = [&request](const std::string& word) {
    set_attribute(request.options, word);
  };
  add_each(verify, "--attr", "NAME=VALUE", add_attribute, "An attribute for every case");

  CLI::App& run = *app.add_subcommand("run", "Make one call, and save the case with its outputs");
  run.add_option("CASEFILE", request.options.case_files, "The operator, inputs and attributes")
      ->required()
      ->expected(1);
  add_backends(run, request, "One backend, or reference; by default cpu");
  add_definitions(run, request);
  add_isolation(run, request);
  run.add_option("--out", request.out, "The case file to write")->type_name("FILE")->required();

  CLI::App& check = *app.add_subcommand("check", "Judge the outputs stored in case files");
  check.add_option("CASEFILE", request.options.case_files, "Inputs and outputs, made anywhere")
      ->required();
  add_filters(check, request);
  add_judging(check, request, "standard");

  CLI::App& bench = *app.add_subcommand("bench", "Time kernels against the roofline and peers");
  add_backends(bench, request, "Backends to time; by default cpu");
  add_repeatable(bench, "--peer", "LIST", request.options.peers,
                 "Backends to time beside those, in turn")
      ->delimiter(',');
  add_generation(bench, request, "full");
  add_warm_cache(bench, request);
  bench
      .add_option("--benchmark-out", request.options.google_benchmark_file,
                  "Also write Google Benchmark's JSON")
      ->type_name("FILE");
  bench.preparse_callback(
      [&request](std::size_t /*words*/) { request.options.profile = verify::Profile::full; });

  CLI::App& selftest =
      *app.add_subcommand("selftest", "Try the gate on planted faults and sound kernels");
  add_repeatable(selftest, "--op", "LIST", request.options.operators, "Operators; by default all")
      ->delimiter(',');
  add_definitions(selftest, request);
  add_seed(selftest, request);
  add_jobs(selftest, request);
}

void add_compare(CLI::App& app, Request& request) {
  CLI::App& compare =
      *app.add_subcommand("compare", "Find regressions from BASE to HEAD, and time libraries");
  compare.add_option("FILES", request.result_files, "Two plug-in libraries, or two result files")
      ->type_name("BASE HEAD")
      ->required()
      ->expected(2);
  add_effect(compare, request);
  add_generation(compare, request, "quick");
  add_threads(compare, request);
  add_warm_cache(compare, request);
  compare.callback([&compare, &request] {
    const bool libraries = engine::is_library(request.result_files[0]);
    if (libraries != engine::is_library(request.result_files[1])) {
      throw Error("compare takes two libraries or two result files, and only " +
                  request.result_files[libraries ? 0 : 1] + " is a library");
    }
    if (libraries) request.options.kernels.plugins = std::exchange(request.result_files, {});
    for (const CLI::Option* given : compare.parse_order()) {
      const std::string name = given->get_name();
      if (libraries || name == "FILES" || name == "--min-effect" || name == "--json") continue;
      throw Error(name + " is for two libraries, and not for result files");
    }
  });
}

void add_trends(CLI::App& command, Request& request) {
  command.add_option("--last", request.history.last, "The commits to look at; by default 500")
      ->check(CLI::Range(1, 5000));
  add_effect(command, request);
}

void add_result_commands(CLI::App& app, Request& request) {
  Request::History& given = request.history;
  CLI::App& report = *app.add_subcommand("report", "Merge result files, and write every report");
  report.add_option("RESULT", request.result_files, "Whole runs, or all the shards of one")
      ->required();
  report.add_option("--out", request.out, "Where to write")->type_name("FOLDER")->required();
  report.add_option("--history", given.file, "Show this history too")->type_name("FILE");
  add_trends(report, request);

  CLI::App& history = *app.add_subcommand("history", "Keep results over commits, and find steps");
  history.require_subcommand(1);
  CLI::App& add = *history.add_subcommand("add", "Add the results of one commit");
  add.add_option("RESULT", request.result_files, "Whole runs, or all the shards of one")
      ->required();
  add.add_option("--commit", given.commit, "Its name; by default the commit of kernelgate itself");
  add.add_option("--commit-time", given.commit_time, "Orders the commits; by default now")
      ->type_name("UNIX_SECONDS")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{99'999'999'999}));
  add.add_option("--machine", given.machine, "Its name; by default its CPU, threads and GPU");

  CLI::App& show = *history.add_subcommand("show", "Show trends, and the commits where they step");
  add_filters(show, request);
  add_repeatable(show, "--backend", "LIST", request.options.backends, "Backends; by default all")
      ->delimiter(',');
  add_repeatable(show, "--case", "ID", request.options.case_ids,
                 "This timed case, commit by commit");
  show.add_option("--machine", given.machine, "Just the machines with this in their name");
  add_trends(show, request);
  for (CLI::App* command : {&add, &show}) {
    command->add_option("--history", given.file, "By default " + std::string(kHistoryFile))
        ->type_name("FILE");
  }
}

}  // namespace

std::optional<Request> parse_request(std::span<const std::string> words, std::ostream& out) {
  Request request{.options = {.failures_folder = "kernelgate-failures"}};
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
  if (app.get_subcommands().empty()) throw Error("name a command\n\n" + app.help());
  request.command = app.get_subcommands().front()->get_name();
  for (const CLI::App* inner : app.get_subcommands().front()->get_subcommands()) {
    request.command += " " + inner->get_name();
  }

  return request;
}

}  // namespace kernelgate::cli
