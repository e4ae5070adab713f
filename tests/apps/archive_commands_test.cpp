#include <filesystem>

#include "io/frame_file.hpp"
#include "support/errors.hpp"
#include "support/frames.hpp"
#include "support/program.hpp"

namespace driftline {
namespace {

/// A folder with the kept archives, and `run.dlz`, which joins three of their frames.
struct ArchiveCommands : testing::Test {
  ScratchFolder folder;

  ArchiveCommands() {
    std::filesystem::copy(DRIFTLINE_SOURCE_DIR "/tests/archive/kept", folder.path());
    run("join exact.dlz two_frames.dlz -o run.dlz");
  }

  ProgramResult run(const std::string& arguments, int status = 0) const {
    const std::vector<std::string> before = folder.names();
    ProgramResult result = runProgram(folder, arguments);
    EXPECT_EQ(result.status, status) << arguments << "\n" << result.errors;
    EXPECT_TRUE(status == 0 || folder.names() == before) << arguments;
    return result;
  }

  ClusterColumns restored(const std::string& arguments) const {
    run("decompress --backend cpu -o restored.h5 " + arguments);
    return readFrame(folder.file("restored.h5")).clusters;
  }
};

TEST_F(ArchiveCommands, ReadOneFrameOfMany) {
  EXPECT_TRUE(restored("run.dlz --frame 0") == restored("exact.dlz --repeat 2 --stats stats.json"));
  expectToContain(folder.read("stats.json"), R"("total": )");
  EXPECT_TRUE(restored("run.dlz --frame 2") == restored("two_frames.dlz --frame 0"));
  expectToContain(run("verify --backend cpu run.dlz").output, "3 frames");
  expectToContain(run("decompress run.dlz -o x.h5", 2).errors, "choose one with --frame");
  expectToContain(run("decompress run.dlz -o x.h5 --backend cpu --frame 3", 1).errors, "run.dlz: it has no frame 3");
  run("join run.dlz exact.dlz -o run.dlz", 2);
}

TEST_F(ArchiveCommands, RecoverWhatIsWholeAndSayWhatIsNot) {
  const std::string whole = folder.read("run.dlz");
  std::string damaged = whole;
  damaged[5000] ^= 1;
  folder.write("damaged.dlz", damaged);
  expectToContain(run("verify --backend cpu damaged.dlz", 1).errors, "1 of its 3 frames failed");
  expectToContain(run("join damaged.dlz -o x.dlz", 1).errors, "damaged.dlz: frame 0 is damaged");
  expectToContain(run("recover damaged.dlz -o saved.dlz").errors, "bytes 16 to");
  EXPECT_EQ(folder.read("saved.dlz"), folder.read("two_frames.dlz"));

  folder.write("cut.dlz", whole.substr(0, folder.read("exact.dlz").size() + 100));
  expectToContain(run("decompress cut.dlz -o x.h5", 1).errors, "cut.dlz: it is cut or damaged");
  expectToContain(run("recover cut.dlz -o saved.dlz").errors, "later frames may be lost");
  EXPECT_EQ(folder.read("saved.dlz"), folder.read("exact.dlz"));

  EXPECT_EQ(run("recover run.dlz -o saved.dlz").errors, "");
  folder.write("empty.dlz", "");
  expectToContain(run("recover empty.dlz -o x.dlz", 1).errors, "no whole frame");
  expectToContain(run("verify empty.dlz", 1).errors, "not a Driftline archive");
}

TEST_F(ArchiveCommands, InfoShowsTheBitsAndTheOrigin) {
  const std::string output = run("info reject_a.dlz").output;
  for (const char* part : {"format version 1", "alice", "truncated", "strategy a", "sigma_time", "  track ",
                           "Driftline 0.1.0", "calibration", "reject = 1"}) {
    expectToContain(output, part);
  }

  Frame empty = tinyFrame();
  empty.clusters = {};
  saveFrame(folder.file("empty.h5"), empty);
  run("reco empty.h5 --backend cpu --archive empty.dlz");
  expectToContain(run("info empty.dlz").output, "undefined");
}

}  // namespace
}  // namespace driftline
