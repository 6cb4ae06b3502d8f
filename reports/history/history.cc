#include "reports/history/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/compare/statistics.h"
#include "reports/history/database.h"
#include "reports/model/provenance.h"
#include "text/hash.h"

namespace kernelgate::reports {
namespace {

constexpr std::int64_t kSchemaVersion = 1;
/// "kgat".
constexpr std::int64_t kApplicationId = 0x6B676174;

// A point's key holds its value, so a run that is added again leaves no trace.
constexpr std::array<std::string_view, 3> kTables{
    R"(CREATE TABLE commits (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, time INTEGER NOT NULL))",
    R"(CREATE TABLE series (
  id INTEGER PRIMARY KEY, machine TEXT NOT NULL, metric TEXT NOT NULL, op TEXT NOT NULL,
  backend TEXT NOT NULL, dtype TEXT NOT NULL, cases TEXT NOT NULL,
  UNIQUE (machine, metric, op, backend, dtype, cases)))",
    R"(CREATE TABLE points (
  series_id INTEGER NOT NULL REFERENCES series, commit_id INTEGER NOT NULL REFERENCES commits,
  value REAL NOT NULL, roofline_fraction REAL NOT NULL,
  PRIMARY KEY (series_id, commit_id, value)) WITHOUT ROWID)"};

/// False if the file holds nothing yet.
bool has_tables(const Database& database) {
  if (database.run("SELECT count(*) FROM sqlite_schema") == 0) return false;
  if (database.run("PRAGMA application_id") != kApplicationId) {
    database.refuse("it is a database, but not a kernelgate history");
  }
  if (const std::int64_t version = database.run("PRAGMA user_version"); version != kSchemaVersion) {
    database.refuse(fmt::format("it has schema version {}, and this kernelgate reads version {}",
                                version, kSchemaVersion));
  }
  return true;
}

void make_tables(const Database& database) {
  for (const std::string_view table : kTables) {
    database.run(table);
  }
  database.run(fmt::format("PRAGMA application_id = {}", kApplicationId));
  database.run(fmt::format("PRAGMA user_version = {}", kSchemaVersion));
}

using Figures = std::vector<std::pair<Series, Point>>;

/// The accuracy of one kernel in one run.
struct Worst {
  Series series;
  std::string level;
  std::set<std::string> ids = {};
  double failures = 0;
  double limit_used = 0;
  double k_needed = 0;

  void add(const AccuracyResult& result) {
    ids.insert(result.subject.id + result.subject.definition);
    failures += is_failure(result.judgement.verdict) ? 1 : 0;
    limit_used = std::max(limit_used, result.judgement.limit_used);
    for (const auto& [output, k] : result.judgement.k_needed) {
      k_needed = std::max(k_needed, k);
    }
  }
};

Figures figures_of(const Results& results, const std::string& machine) {
  const auto series_of = [&](const Subject& subject, Metric metric) {
    return Series{
        machine.empty() ? to_string(results.origin_of(subject).machine) : machine,
        metric,
        subject.op,
        subject.backend,
        subject.dtype,
        subject.definition.empty() ? subject.id : subject.id + " (" + subject.definition + ")"};
  };
  Figures figures;
  for (const TimingResult& timing : results.timing) {
    if (const auto& costs = timing.emulated) {
      figures.push_back({series_of(timing.subject, Metric::dma_bytes),
                         {{}, static_cast<double>(costs->dma_bytes)}});
    } else if (!timing.disturbed) {
      figures.push_back({series_of(timing.subject, Metric::seconds),
                         {{}, timing.seconds, timing.roofline_fraction}});
    }
  }
  std::map<std::pair<std::uint64_t, std::array<std::string, 6>>, Worst> kernels;
  for (const AccuracyResult& result : results.accuracy) {
    if (!has_run(result.judgement.verdict)) continue;
    const Origin& origin = results.origin_of(result.subject);
    const Series series = series_of(result.subject, Metric::failures);
    kernels
        .try_emplace(
            {origin.seed,
             {origin.sweep, series.machine, series.op, series.backend, series.dtype, result.level}},
            Worst{series, result.level})
        .first->second.add(result);
  }
  for (auto& [key, worst] : kernels) {
    // Other cases or inputs have another largest error, and so begin another series.
    std::uint64_t digest = key.first;
    for (const std::string_view id : worst.ids) {
      digest = stable_hash(id, digest);
    }
    worst.series.cases = fmt::format("{} at {} ({:08x})", counted(worst.ids.size(), "case"),
                                     worst.level, digest >> 32);
    for (const auto& [metric, value] : {std::pair(Metric::failures, worst.failures),
                                        {Metric::limit_used, worst.limit_used},
                                        {Metric::k_needed, worst.k_needed}}) {
      worst.series.metric = metric;
      figures.push_back({worst.series, {{}, value}});
    }
  }
  return figures;
}

std::vector<Point> read_points(const Database& database, std::int64_t series) {
  Database::Query rows = database.query(
      "SELECT name, value, roofline_fraction FROM points JOIN recent ON recent.id = commit_id "
      "WHERE series_id = ? ORDER BY time, recent.id",
      {series});
  std::vector<Point> points;
  for (bool more = rows.next(); more;) {
    const std::string commit = rows.text(0);
    std::vector<double> values;
    std::vector<double> fractions;
    for (; more && rows.text(0) == commit; more = rows.next()) {
      values.push_back(rows.real(1));
      fractions.push_back(rows.real(2));
    }
    points.push_back({commit, median(values), median(fractions)});
  }
  return points;
}

}  // namespace

std::int64_t add_to_history(const std::filesystem::path& path, const Entry& entry,
                            const Results& results) {
  const Figures figures = figures_of(results, entry.machine);
  if (figures.empty()) throw std::runtime_error("no case ran, so there is nothing to add");
  const Database database(path, /*may_create=*/true);
  // The lock comes first: a reader that goes on to write cannot wait for another writer.
  database.run("BEGIN IMMEDIATE");
  if (!has_tables(database)) make_tables(database);
  database.run("INSERT OR IGNORE INTO commits (name, time) VALUES (?, ?)",
               {entry.commit, entry.commit_time});
  const std::int64_t commit = database.run("SELECT id FROM commits WHERE name = ?", {entry.commit});
  std::int64_t added = 0;
  for (const auto& [series, point] : figures) {
    const std::vector<Database::Value> key{series.machine, name_of(series.metric), series.op,
                                           series.backend, series.dtype,           series.cases};
    database.run("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?)", key);
    const std::int64_t id = database.run(
        "SELECT id FROM series WHERE (machine, metric, op, backend, dtype, cases) = (?, ?, ?, ?, "
        "?, ?)",
        key);
    added += database.run("INSERT OR IGNORE INTO points VALUES (?, ?, ?, ?) RETURNING 1",
                          {id, commit, point.value, point.roofline_fraction});
  }
  database.run("COMMIT");
  return added;
}

std::vector<Trend> read_history(const std::filesystem::path& path, int commits,
                                const std::function<bool(const Series&)>& is_wanted) {
  const Database database(path, /*may_create=*/false);
  database.run("BEGIN");
  if (!has_tables(database)) return {};
  database.run("CREATE TEMP TABLE recent (id INTEGER PRIMARY KEY, name, time)");
  database.run(
      "INSERT INTO recent SELECT id, name, time FROM commits ORDER BY time DESC, id DESC LIMIT ?",
      {std::int64_t{commits}});
  std::vector<Trend> trends;
  Database::Query rows = database.query(
      "SELECT id, machine, metric, op, backend, dtype, cases FROM series "
      "ORDER BY machine, metric DESC, backend, op, dtype, id");
  while (rows.next()) {
    const auto* metric = std::ranges::find(kMetricNames, rows.text(2));
    if (metric == kMetricNames.end()) database.refuse("it has the unknown metric " + rows.text(2));
    Trend trend{{rows.text(1), static_cast<Metric>(metric - kMetricNames.begin()), rows.text(3),
                 rows.text(4), rows.text(5), rows.text(6)}};
    if (is_wanted(trend.series)) trend.points = read_points(database, rows.integer(0));
    if (!trend.points.empty()) trends.push_back(std::move(trend));
  }
  return trends;
}

}  // namespace kernelgate::reports
