#include "reports/model/result_file.h"

#include <cstring>
#include <fstream>

#include "reports/model/records.h"

namespace kernelgate::reports {
namespace {

/// Reading takes about seven times a file's size in memory.
constexpr std::uintmax_t kMostFileBytes = std::uintmax_t{1} << 30;

/// Older files have neither `skipped` nor `file`, and say both only by a prefix.
void read_prefixes(AccuracyResult& result) {
  result.judgement.skipped |= result.judgement.message.starts_with(kPassedOver);
  const std::string& id = result.subject.id;
  if (id.starts_with(kFilePrefix)) result.subject.file = id.substr(kFilePrefix.size());
}

Results open_and_read(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) throw std::runtime_error("it is a folder");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error(std::strerror(errno));
  if (is_regular_file(path) && file_size(path) > kMostFileBytes) {
    throw std::runtime_error("it is over 1 GiB, the limit for a result file");
  }
  if (stream.peek() == EOF) throw std::runtime_error("the file is empty");
  return read_results(stream);
}

}  // namespace

std::string result_json(Results results) {
  return write_json([&results](Archive& archive) { describe(archive, results); }) + "\n";
}

Results read_results(std::istream& stream) {
  Results results;
  read_json(stream, "a result file", [&results](Archive& archive) { describe(archive, results); });
  std::ranges::for_each(results.accuracy, read_prefixes);
  return results;
}

Results read_result_file(const std::filesystem::path& path) {
  try {
    return open_and_read(path);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(path.string() + ": " + error.what());
  }
}

}  // namespace kernelgate::reports
