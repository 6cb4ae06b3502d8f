#include "reports/history/database.h"

#include <sqlite3.h>

#include <cstring>

namespace kernelgate::reports {
namespace {

/// A writer holds the file for a fraction of a second.
constexpr int kPatienceMilliseconds = 60'000;

int bind_value(sqlite3_stmt* statement, int place, const Database::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, place, *integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return sqlite3_bind_double(statement, place, *real);
  }
  const std::string text(std::get<std::string_view>(value));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return sqlite3_bind_text64(statement, place, text.c_str(), text.size(), SQLITE_TRANSIENT,
                             SQLITE_UTF8);
}

}  // namespace

Database::Query::Query(const Database& database, sqlite3_stmt* statement)
    : database_(database), statement_(statement, sqlite3_finalize) {}

bool Database::Query::next() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.require(status);
  return status == SQLITE_ROW;
}

std::int64_t Database::Query::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Database::Query::real(int column) const {
  return sqlite3_column_double(statement_.get(), column);
}

std::string Database::Query::text(int column) const {
  const unsigned char* text = sqlite3_column_text(statement_.get(), column);
  return {text, text + sqlite3_column_bytes(statement_.get(), column)};
}

Database::Database(const std::filesystem::path& path, bool may_create)
    : path_(path), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  // Even a reader may have to write, to undo what a killed writer left. The path is absolute
  // because SQLite gives meanings to such names as `:memory:` and `file:x`.
  const int status =
      sqlite3_open_v2(absolute(path).c_str(), &connection,
                      SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0), nullptr);
  connection_.reset(connection);
  if (status == SQLITE_CANTOPEN) refuse(std::strerror(sqlite3_system_errno(connection)));
  require(status);
  sqlite3_busy_timeout(connection, kPatienceMilliseconds);
}

Database::Query Database::query(std::string_view sql, const std::vector<Value>& values) const {
  sqlite3_stmt* statement = nullptr;
  require(sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                             &statement, nullptr));
  Query query(*this, statement);
  for (int index = 0; index < std::ssize(values); ++index) {
    require(bind_value(statement, index + 1, values[index]));
  }
  return query;
}

std::int64_t Database::run(std::string_view sql, const std::vector<Value>& values) const {
  Query rows = query(sql, values);
  return rows.next() ? rows.integer(0) : 0;
}

void Database::refuse(const std::string& cause) const {
  throw std::runtime_error(path_.string() + ": " + cause);
}

void Database::require(int status) const {
  if (status != SQLITE_OK) refuse(sqlite3_errmsg(connection_.get()));
}

}  // namespace kernelgate::reports
