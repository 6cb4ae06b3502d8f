// As much of SQLite as the history needs. Each failure throws std::runtime_error with the file's
// name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace kernelgate::reports {

class Database {
 public:
  using Value = std::variant<std::int64_t, double, std::string_view>;

  class Query {
   public:
    /// Moves to the next row; false if there is none.
    bool next();
    std::int64_t integer(int column) const;
    double real(int column) const;
    std::string text(int column) const;

   private:
    friend Database;
    Query(const Database& database, sqlite3_stmt* statement);

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  /// Closing it rolls back an open transaction.
  Database(const std::filesystem::path& path, bool may_create);

  /// One statement, with `values` for its question marks.
  Query query(std::string_view sql, const std::vector<Value>& values = {}) const;
  /// Runs it, and gives the first column of its first row, or 0.
  std::int64_t run(std::string_view sql, const std::vector<Value>& values = {}) const;

  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  void require(int status) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace kernelgate::reports
