#include "cli/request.h"

#include <CLI/CLI.hpp>

#include "cli/libraries.h"
#include "kernels/core/text.h"
#include "kernels/xpu/emulator/options.h"
#include "reports/provenance.h"
#include "reports/shards.h"

namespace kernelgate::cli {
namespace {

constexpr int kMostThreads = 1024;

std::uint64_t parse_seed(const std::string& text) {
  if (const auto seed = parse_number<std::uint64_t>(text)) return *seed;
  throw Error("--seed takes a whole number from 0 to 2^64 - 1, not " + in_quotes(text));
}

std::optional<std::int64_t> parse_size(std::string text) {
  try {
    CLI::AsSizeValue(/*kb_is_1000=*/false)(text);
  } catch (const CLI::ValidationError&) {
    return std::nullopt;
  }
  return parse_number<std::int64_t>(text);
}

void set_xpu_options(const std::vector<std::string>& assignments, XpuOptions& options) {
  for (const std::string& assignment : assignments) {
    const std::vector<std::string_view> parts = split(assignment, "=");
    if (parts.size() != 2) throw Error("--xpu takes NAME=VALUE, not " + in_quotes(assignment));
    const xpu::OptionSpec& spec =
        find_named(xpu::kOptionSpecs, "xpu option", trimmed(parts[0]), &xpu::OptionSpec::name);
    const std::optional<std::int64_t> value = parse_size(std::string(parts[1]));
    if (!value) {
      throw Error("--xpu takes a whole number such as 4 or 64KiB, not " + in_quotes(assignment));
    }
    options.*spec.member = *value;
  }
}

/// An option that may be repeated, and takes one word each time.
CLI::Option* add_repeatable(CLI::App& command, const std::string& flag, const std::string& value,
                            std::vector<std::string>& values, const std::string& help) {
  return command.add_option(flag, values, help)->type_name(value)->allow_extra_args(false);
}

void add_filters(CLI::App& command, Request& request) {
  add_repeatable(command, "--op", "LIST", request.operators, "Operators; by default all")
      ->delimiter(',');
  add_repeatable(command, "--dtype", "LIST", request.dtypes, "Types, such as f32,bf16")
      ->delimiter(',');
}

void add_threads(CLI::App& command, Request& request) {
  command.add_option("--threads", request.threads, "Threads for a kernel; by default all cores")
      ->check(CLI::Range(1, kMostThreads));
}

void add_backends(CLI::App& command, Request& request, const std::string& help) {
  add_repeatable(command, "--backend", "LIST", request.backends, help)->delimiter(',');
  add_repeatable(command, "--plugin", "LIBRARY", request.plugins,
                 "A shared library of kernels; then the default is its backend alone");
  command.add_option("--simd", request.simd, "The cpu backend's target: avx512, avx2 or portable");
  add_threads(command, request);
  command
      .add_option_function<std::vector<std::string>>(
          "--xpu", [&request](const auto& list) { set_xpu_options(list, request.xpu); },
          "The emulated device: " + listed(xpu::kOptionSpecs, &xpu::OptionSpec::name))
      ->type_name("NAME=VALUE,...")
      ->allow_extra_args(false)
      ->delimiter(',');
}

void add_isolation(CLI::App& command, Request& request) {
  command.add_option("--timeout", request.timeout, "The time that a kernel gets for one case")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-3, 1e9));
  command
      .add_flag("--in-process", request.in_process, "Run kernels in this process, for a debugger")
      ->excludes("--timeout");
}

void add_jobs(CLI::App& command, Request& request) {
  command
      .add_option("--jobs", request.jobs, "Worker processes; by default one for each core, up to 8")
      ->check(CLI::Range(1, kMostThreads));
}

void add_seed(CLI::App& command, Request& request) {
  command
      .add_option_function<std::string>(
          "--seed", [&request](const std::string& text) { request.seed = parse_seed(text); },
          "Seed of the generated inputs, and of the order of work on cuda-sim and xpu; by default "
          "0")
      ->type_name("N");
}

void add_judging(CLI::App& command, Request& request, const std::string& default_level) {
  command.add_option("--level", request.level, "strict or standard; by default " + default_level);
  command.add_option("--json", request.json, "Write the results to this file")->type_name("FILE");
}

reports::Shard parse_shard(const std::string& text) {
  if (const std::optional<reports::Shard> shard = reports::parse_shard(text)) return *shard;
  throw Error("--shard takes I/N, with I from 1 to N and N up to " +
              std::to_string(reports::kMostShards) + ", not " + in_quotes(text));
}

void add_effect(CLI::App& command, Request& request) {
  const auto set = [&request](const std::string& text) {
    const std::optional<double> percent = parse_number<double>(trimmed(text, " %"));
    if (!percent || !(*percent >= 0.5 && *percent <= 1000)) {
      throw Error("--min-effect takes a percentage from 0.5 to 1000, not " + in_quotes(text));
    }
    request.effect = *percent / 100;
  };
  command
      .add_option_function<std::string>("--min-effect", set,
                                        "The smallest change of time that counts; by default 5")
      ->type_name("PERCENT");
}

void add_warm_cache(CLI::App& command, Request& request) {
  command.add_flag("--warm-cache", request.warm_cache, "Do not empty a GPU's L2 before each call");
}

void add_generation(CLI::App& command, Request& request, const std::string& default_profile) {
  add_filters(command, request);
  add_judging(command, request, "the backend's own");
  auto* shape =
      add_repeatable(command, "--shape", "SHAPE", request.shapes, "A shape, such as 4096x1024");
  add_repeatable(command, "--case", "ID", request.cases, "Just the case with this id")
      ->excludes(shape);
  command.add_option("--profile", request.profile,
                     "smoke, quick, full or huge; by default " + default_profile);
  add_seed(command, request);
  add_isolation(command, request);
  command
      .add_option_function<std::string>(
          "--shard", [&request](const std::string& text) { request.shard = parse_shard(text); },
          "Just this part of the cases, counted from 1; report merges the parts")
      ->type_name("I/N");
}

void add_kernel_commands(CLI::App& app, Request& request) {
  CLI::App& list = *app.add_subcommand("list", "Show operators, types and backends");
  add_filters(list, request);
  add_backends(list, request, "Backends; by default all");
  list.add_flag("--arguments", request.show_arguments, "Show each operator's arguments");

  CLI::App& verify = *app.add_subcommand("verify", "Check kernels against the references");
  auto* files =
      verify.add_option("CASEFILE", request.files, "Use these files' inputs, not the sweep");
  add_backends(verify, request, "Backends; by default all");
  add_generation(verify, request, "quick");
  add_jobs(verify, request);
  verify
      .add_option("--failures", request.failures,
                  "Save failing cases here; by default " + request.failures)
      ->type_name("FOLDER");
  verify.add_option("--baseline", request.baseline, "Fail only where this result file does not")
      ->type_name("FILE");
  add_repeatable(verify, "--input", "NAME=FILE[:TENSOR]", request.inputs,
                 "A tensor from a .npy or safetensors file");
  add_repeatable(verify, "--attr", "NAME=VALUE", request.attributes, "An attribute for every case")
      ->excludes("--case");
  for (const char* generating : {"--shape", "--case", "--input", "--attr"}) {
    files->excludes(generating);
  }

  CLI::App& run = *app.add_subcommand("run", "Make one call, and save the case with its outputs");
  run.add_option("CASEFILE", request.files, "The operator, inputs and attributes")
      ->required()
      ->expected(1);
  add_backends(run, request, "One backend, or reference; by default cpu");
  add_isolation(run, request);
  run.add_option("--out", request.out, "The case file to write")->type_name("FILE")->required();

  CLI::App& check = *app.add_subcommand("check", "Judge the outputs stored in case files");
  check.add_option("CASEFILE", request.files, "Inputs and outputs, made anywhere")->required();
  add_filters(check, request);
  add_judging(check, request, "standard");

  CLI::App& bench = *app.add_subcommand("bench", "Time kernels against the roofline and peers");
  add_backends(bench, request, "Backends to time; by default cpu");
  add_repeatable(bench, "--peer", "LIST", request.peers, "Backends to time beside those, in turn")
      ->delimiter(',');
  add_generation(bench, request, "full");
  add_warm_cache(bench, request);
  bench.add_option("--benchmark-out", request.benchmark_out, "Also write Google Benchmark's JSON")
      ->type_name("FILE");
  bench.preparse_callback([&request](std::size_t /*words*/) {
    request.profile = "full";
    request.idle_threads.clear();
  });

  CLI::App& selftest =
      *app.add_subcommand("selftest", "Try the gate on planted faults and sound kernels");
  add_repeatable(selftest, "--op", "LIST", request.operators, "Operators; by default all")
      ->delimiter(',');
  add_seed(selftest, request);
  add_jobs(selftest, request);
}

void add_compare(CLI::App& app, Request& request) {
  CLI::App& compare =
      *app.add_subcommand("compare", "Find regressions from BASE to HEAD, and time libraries");
  compare.add_option("FILES", request.files, "Two plug-in libraries, or two result files")
      ->type_name("BASE HEAD")
      ->required()
      ->expected(2);
  add_effect(compare, request);
  add_generation(compare, request, "quick");
  add_threads(compare, request);
  add_warm_cache(compare, request);
  compare.callback([&compare, &request] {
    // Long enough to last from one call to the next. With OpenMP's own milliseconds, a busy process
    // leaves one thread spinning on the core that the other needs.
    request.idle_threads = {"GOMP_SPINCOUNT=1000"};
    const bool libraries = is_library(request.files[0]);
    if (libraries != is_library(request.files[1])) {
      throw Error("compare takes two libraries or two result files, and only " +
                  request.files[libraries ? 0 : 1] + " is a library");
    }
    if (libraries) request.plugins = request.files;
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
  report.add_option("RESULT", request.files, "Whole runs, or all the shards of one")->required();
  report.add_option("--out", request.out, "Where to write")->type_name("FOLDER")->required();
  report.add_option("--history", given.file, "Show this history too")->type_name("FILE");
  add_trends(report, request);

  CLI::App& history = *app.add_subcommand("history", "Keep results over commits, and find steps");
  history.require_subcommand(1);
  CLI::App& add = *history.add_subcommand("add", "Add the results of one commit");
  add.add_option("RESULT", request.files, "Whole runs, or all the shards of one")->required();
  add.add_option("--commit", given.commit, "Its name; by default the commit of kernelgate itself");
  add.add_option("--commit-time", given.commit_time, "Orders the commits; by default now")
      ->type_name("UNIX_SECONDS")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{99'999'999'999}));
  add.add_option("--machine", given.machine, "Its name; by default its CPU, threads and GPU");

  CLI::App& show = *history.add_subcommand("show", "Show trends, and the commits where they step");
  add_filters(show, request);
  add_repeatable(show, "--backend", "LIST", request.backends, "Backends; by default all")
      ->delimiter(',');
  add_repeatable(show, "--case", "ID", request.cases, "This timed case, commit by commit");
  show.add_option("--machine", given.machine, "Just the machines with this in their name");
  add_trends(show, request);
  for (CLI::App* command : {&add, &show}) {
    command->add_option("--history", given.file, "By default " + std::string(kHistoryFile))
        ->type_name("FILE");
  }
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw Error(in_quotes(text) + " is not of the form " + std::string(form));
  }
  std::string name = text.substr(0, equals);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return {name, text.substr(equals + 1)};
}

std::optional<Request> parse_request(std::span<const std::string> words, std::ostream& out) {
  Request request{.words = {words.begin(), words.end()}};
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
  request.xpu.seed = request.seed;
  return request;
}

}  // namespace kernelgate::cli
