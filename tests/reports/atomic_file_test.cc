#include "reports/model/atomic_file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "tests/support/program.h"

namespace kernelgate::testing {
namespace {

TEST(AtomicFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchFolder folder;
  const std::string path = folder.write("results", "old");
  const std::string large(5000, 'x');
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(reports::write_atomically(path, std::array<std::string_view, 1>{large}),
               std::system_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("")), {}), 1);
}

TEST(AtomicFile, WritesThroughASymbolicLink) {
  const ScratchFolder folder;
  std::filesystem::create_symlink(folder.write("target", "old"), folder.path("link"));
  reports::write_atomically(folder.path("link"), std::array<std::string_view, 2>{"ne", "w"});
  EXPECT_EQ(contents_of(folder.path("target")), "new");
}

}  // namespace
}  // namespace kernelgate::testing
