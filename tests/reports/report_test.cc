#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <pugixml.hpp>

#include "reports/history/history.h"
#include "reports/model/result_file.h"
#include "reports/model/summary.h"
#include "reports/render/formats.h"
#include "reports/render/page/page.h"
#include "tests/support/results.h"

namespace kernelgate::testing {
namespace {

using reports::Results;
using reports::Verdict;
using ::testing::HasSubstr;
using ::testing::Not;

/// Markup in each of the formats.
const std::string kAwkward = "=1+1 </script><i id=\"markup\"> {{verdict}} ``` | @all ]]> & \x1b é";

constexpr bool kHasPage = KERNELGATE_PAGE != 0;

class Report : public ::testing::Test {
 protected:
  Report() {
    for (int number = 0; number < 120; ++number) {
      results.accuracy.push_back(a_result(number, number < 70 ? Verdict::fail : Verdict::pass));
    }
    results.accuracy[0].judgement.verdict = Verdict::crash;
    results.accuracy[1].known = true;
    results.accuracy[119].judgement.verdict = Verdict::unsupported;
    results.timing = {a_timing(1)};
    results.comparisons = {{a_subject(1), reports::SpeedVerdict::slower, {{1.2, 1.1, 1.3}}}};
  }

  void use_awkward_text() {
    reports::AccuracyResult& result = results.accuracy[0];
    result.replay = result.judgement.message = result.subject.id = result.subject.backend =
        kAwkward;
    results.origin().machine.cpu = kAwkward;
    results.timing[0].subject = results.comparisons[0].subject = result.subject;
  }

  Outcome report(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(),
                 {"report", save(folder, "run.json", results), "--out", folder.path("out")});
    return kernelgate_with(flags);
  }

  std::string file(const std::string& name) const {
    return contents_of(folder.path("out/" + name));
  }

  /// Opens the page in Chromium, and gives what `script` returns there. Nothing without Chromium.
  std::optional<std::string> in_browser(const std::string& script) const {
    std::string page = file("index.html");
    page.insert(page.find("<title>"),
                "<script>let errors = ''; onerror = (error) => { errors += error; };</script>");
    page +=
        "<script>const all = (what) => document.querySelectorAll(what);"
        "const answer = (() => {" +
        script +
        "})();"
        "document.documentElement.textContent = `[[${errors}${answer}]]`;</script>";
    const Outcome outcome =
        run_program({"timeout", "120", "chromium", "--headless", "--no-sandbox", "--disable-gpu",
                     "--user-data-dir=" + folder.path("browser"), "--dump-dom",
                     "file://" + folder.write("driven.html", page)});
    if (outcome.status == 127) return std::nullopt;
    const std::size_t start = outcome.out.find("[[");
    if (start == std::string::npos) return outcome.errors;
    return outcome.out.substr(start + 2,
                              std::min<std::size_t>(outcome.out.rfind("]]") - start - 2, 500));
  }

  Results results = a_run();
  ScratchFolder folder;
};

TEST_F(Report, ExitsWithTheVerdictAndEndsWithThePagesPath) {
  const Outcome failed = report();
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out,
              ::testing::EndsWith("Failed. The report is " + folder.path("out/index.html") + "\n"));
  results.accuracy = {a_result(1)};
  EXPECT_EQ(report().status, 1);
  results.comparisons.clear();
  EXPECT_EQ(report().status, 0);
  EXPECT_THAT(file("summary.md"), ::testing::StartsWith("## kernelgate: Passed"));
}

TEST_F(Report, OfAnInterruptedOrEmptyRunIsNoPassInAnyFormat) {
  results = a_run();
  results.accuracy = {a_result(1, Verdict::unavailable)};
  EXPECT_EQ(report().status, 2);
  EXPECT_THAT(file("summary.md"), HasSubstr("Nothing was checked"));
  Results other = a_run();
  other.origin().sweep = "another";
  other.accuracy = {a_result(2)};
  EXPECT_EQ(report({save(folder, "other.json", other)}).status, 2);
  EXPECT_THAT(file("summary.md"), HasSubstr("1 pass, 1 unavailable"));
  results.accuracy = {a_result(1)};
  results.complete = false;
  EXPECT_EQ(report().status, 2);
  EXPECT_THAT(file("index.html"),
              HasSubstr(kHasPage ? "<title>kernelgate: Incomplete" : "built without"));
  EXPECT_THAT(file("junit.xml"), HasSubstr(R"(<error message="Incomplete")"));
}

TEST_F(Report, JUnitCountsEachOutcomeAndKeepsText) {
  use_awkward_text();
  report();
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(file("junit.xml").c_str()));
  for (const auto& [counter, tag, count] : {std::tuple("tests", "//testcase", 121),
                                            {"failures", "//failure", 68 + 1},
                                            {"errors", "//error", 1},
                                            {"skipped", "//skipped", 2}}) {
    EXPECT_EQ(document.child("testsuites").attribute(counter).as_int(), count);
    EXPECT_EQ(document.select_nodes(tag).size(), count);
  }
  std::string legal = kAwkward;
  EXPECT_EQ(document.select_node("//testcase").node().attribute("name").value(),
            legal.replace(legal.find('\x1b'), 1, "\uFFFD"));
}

TEST_F(Report, AFindingNamesEachOtherOutputThatIsWrong) {
  results = a_run();
  for (const auto& [output, got] : {std::pair("dx", "2"), {"dbias", "3"}, {"dbias", "256"}}) {
    auto& result =
        results.accuracy.emplace_back(a_result(1 + std::ssize(results.accuracy), Verdict::fail));
    result.judgement.worst = {.output = output, .index = {0}, .got = got, .expected = "1"};
  }
  results.failures = group_failures(results.accuracy);
  const std::string markdown = markdown_summary(results, {});
  EXPECT_THAT(markdown, HasSubstr("also: dbias[0] is 256, expected 1, in scale/f32/3/normal"));
  EXPECT_THAT(markdown, Not(HasSubstr("also: dx")));
}

TEST_F(Report, JUnitNamesACaseOfTwoRunsTwice) {
  results.accuracy = {a_result(1), a_result(1, Verdict::fail)};
  EXPECT_THAT(junit_xml(results), HasSubstr(R"x(name="scale/f32/1/normal (2)")x"));
}

TEST_F(Report, CsvHasARowForEachCaseAndNoFormula) {
  use_awkward_text();
  report();
  const std::string csv = file("accuracy.csv");
  EXPECT_EQ(std::ranges::count(csv, '\n'), 121);
  EXPECT_THAT(csv, HasSubstr("sensitivity\r\n\"'=1+1 </script><i id=\"\"markup\"\"> "));
  EXPECT_THAT(csv, Not(HasSubstr("\"=")));
  EXPECT_THAT(
      csv,
      HasSubstr(
          R"("scale/f32/80/normal","scale","cpu","f32","80",0,"strict","pass","false",0.1,0,,"kernelgate)"));
  EXPECT_THAT(file("comparisons.csv"), HasSubstr(R"("slower",1.2,1.1,1.3,,)"));
}

TEST_F(Report, MarkdownHasUsersTextOnlyAsCode) {
  use_awkward_text();
  results.failures = group_failures(results.accuracy);
  const std::string markdown = markdown_summary(results, {});
  EXPECT_THAT(markdown, HasSubstr("````text\ncrash: =1+1 </script>"));
  EXPECT_THAT(markdown, HasSubstr("| scale | ```` =1+1 </script><i id=\"markup\"> {{verdict}} ``` "
                                  "\\| @all ]]> &   é ```` | strict |"));
}

TEST_F(Report, AHundredThousandFailuresFitThePageAndAComment) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  results.accuracy.clear();
  for (int number = 0; number < 100'000; ++number) {
    reports::AccuracyResult& result =
        results.accuracy.emplace_back(a_result(number, Verdict::fail));
    result.subject.backend = "backend" + std::to_string(number % 20);
    result.judgement.message = std::string(200, '<');
  }
  results.failures.assign(500, {.cases = 1, .example = results.accuracy[0]});
  const std::string page = html_page(results, {});
  EXPECT_LE(page.size(), 10'000'000);
  EXPECT_NE(page.find("100000 fail"), std::string::npos);
  EXPECT_LE(markdown_summary(results, {}).size(), 65'536);
}

TEST_F(Report, AFullDiskLeavesEveryFileOfTheLastOne) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  report();
  const auto snapshot = [this] {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path("out"))) {
      files[entry.path()] = contents_of(entry.path());
    }
    return files;
  };
  const auto before = snapshot();
  results.accuracy.resize(5);
  // The CSV files are written before the page, which is the first that does not fit.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Outcome outcome = report();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, HasSubstr("cannot write " + folder.path("out/index.html")));
  EXPECT_TRUE(snapshot() == before);
}

TEST_F(Report, ThePageShowsTheShareUsedBeyondTheLastRounding) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  kernelgate_with({"verify", "--backend", "cpu", "--op", "scale", "--dtype", "bf16", "--shape",
                   "999", "--profile", "smoke", "--json", folder.path("bf16.json")});
  const reports::Results rounded = reports::read_result_file(folder.path("bf16.json"));
  EXPECT_GT(rounded.accuracy.at(0).judgement.limit_used, 0.99);
  EXPECT_THAT(html_page(rounded, {}), ::testing::ContainsRegex("class=\"shade0\"[^>]*>0\\.[01]"));
}

TEST_F(Report, ThePageDrawsWhereAnOutputIsWrongAndSaysWhatAPassIsWorth) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  results.accuracy = {a_result(1, Verdict::fail), a_result(2, Verdict::pass)};
  results.accuracy[0].judgement.error_map = {"y", {"0000", "0990", "0990"}};
  results.accuracy[1].subject.dtype = "bf16";
  results.accuracy[1].subject.is_evidence = true;
  results.accuracy[1].judgement.sensitivity = {{"dx", 0.012}, {"y", 0.004}};
  EXPECT_THAT(report().out, HasSubstr("an error of 1.2% in bf16 would have been caught"));
  const auto answer = in_browser(R"(
    all('.finding')[0].open = true;
    const box = all('.error-map path')[0].getBBox();
    const cells = [...all('#sensitivity td')].slice(-2).map((cell) => cell.textContent);
    return `${[box.x, box.y, box.width, box.height]} ${cells}`;)");
  if (!answer) GTEST_SKIP() << "chromium is not installed";
  EXPECT_EQ(answer, "1,1,2,2 dx,1.2%");
}

TEST_F(Report, ThePageDrawsAModelAsLayersByKindsOfModule) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  results = a_run();
  results.accuracy.clear();
  const auto add = [&](const std::string& path, const std::string& kind, Verdict verdict) {
    results.accuracy.push_back(
        {{.id = path, .op = kind, .dtype = "f32", .shape = {4}, .module = path},
         "standard",
         {.verdict = verdict, .sensitivity = {{"out", 0.012}}}});
  };
  add("(root)", "<i id=markup>", Verdict::pass);
  for (int layer = 0; layer < 12; ++layer) {
    const std::string path = "layers." + std::to_string(layer);
    add(path, "Block", layer == 1 ? Verdict::fail : Verdict::pass);
    add(path + ".norm", "Norm", layer == 10 ? Verdict::fail : Verdict::pass);
    if (layer == 5) add(path + ".drop", "Dropout", Verdict::unsupported);
  }
  add("head", "Linear", Verdict::unavailable);
  EXPECT_THAT(report().out, HasSubstr("Culprits: layers.1, layers.10.norm\nExcluded: head"));
  const auto answer = in_browser(R"(
    const rows = [...all('.model tr')].map((row) =>
      [...row.cells].map((cell) => cell.textContent || '.').join(''));
    all('.model a')[0].click();
    const red = getComputedStyle(all('.model .failed')[1]).backgroundColor;
    return `${rows.slice(1).join(' ')} ${all('#failure-list li').length} ${red} ${all('#markup').length}`;)");
  if (!answer) GTEST_SKIP() << "chromium is not installed";
  EXPECT_EQ(answer,
            "(root)&lt;i id=markup&gt;.1.2% headLinear–1.2% layers.*01234567891011. "
            "layers.*Block.✕..........1.2% normNorm..........✕.1.2% dropDropout.....?......1.2% "
            "1 rgb(179, 38, 30) 0");
}

TEST_F(Report, ThePageDrawsBarsForFewerThanThreeSizes) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  for (const auto& [sizes, type] : {std::pair(2, "bar"), {3, "scatter"}}) {
    results.timing.clear();
    for (int size = 1; size <= sizes; ++size) {
      results.timing.emplace_back(a_timing(size)).bytes = size;
    }
    report();
    const auto answer =
        in_browser("return Chart.getChart(all('#throughput canvas')[0]).config.type;");
    if (!answer) GTEST_SKIP() << "chromium is not installed";
    EXPECT_EQ(answer, type);
  }
}

TEST_F(Report, ThePageDrawsItsChartsAndFiltersItsFailuresInChromium) {
  if (!kHasPage) GTEST_SKIP() << "built without the page";
  use_awkward_text();
  add_to_history(folder.path("history.db"), {kAwkward}, results);
  report({"--history", folder.path("history.db")});
  const std::optional<std::string> answer = in_browser(R"(
    const filter = document.getElementById('filter');
    const listed = () => all('#failure-list li').length;
    const after = (words) => {
      filter.value = words;
      filter.dispatchEvent(new Event('input'));
      return listed();
    };
    const seen = [listed()];
    all('#more-failures')[0].click();
    seen.push(listed(), after('F32/6 fail'), after('known'), after('backend:cp'), after('no such'));
    all('.heat a')[0].click();
    seen.push(filter.value.startsWith('op:scale'), after('crash'));
    seen.push(all('#failure-list code')[0].textContent.startsWith('=1+1 <' + '/script><i id="markup"> {{verdict}}'));
    return `${seen} markup: ${all('#markup').length} charts: ${Object.keys(Chart.instances).length}`;)");
  if (!answer) GTEST_SKIP() << "chromium is not installed";
  EXPECT_EQ(answer, "50,70,11,1,0,0,true,1,true markup: 0 charts: 4");
}

}  // namespace
}  // namespace kernelgate::testing
