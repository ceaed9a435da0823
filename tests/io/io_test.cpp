#include <gmock/gmock.h>

#include <numeric>

#include "io/checkpoint_file.h"
#include "io/log_csv.h"
#include "io/model_file.h"
#include "support/files.h"
#include "support/temp_dir.h"

namespace qrush::testing {
namespace {

using ::testing::HasSubstr;

/// Calls `read` on the file with each byte changed in turn, cut at each length, and lengthened.
void expect_all_damage_is_refused(const TempDir& dir, const std::string& sound,
                                  const std::function<void(const std::filesystem::path&)>& read) {
  for (size_t i = 0; i < sound.size(); ++i) {
    std::string changed = sound;
    changed[i] ^= 1;
    EXPECT_THROW(read(dir.write("changed", changed)), Error) << "byte " << i;
    EXPECT_THROW(read(dir.write("cut", sound.substr(0, i))), Error) << "length " << i;
  }
  EXPECT_THROW(read(dir.write("longer", sound + " ")), Error);
}

TEST(ReplaceFile, KeepsTheOldFileAndLeavesNoOtherWhenWritingFails) {
  const TempDir dir;
  const auto path = dir.write("file", "old");
  const auto write_half = [&](File& file) {
    file.write("ne");
    file.flush();
    EXPECT_EQ(contents(path), "old");
    throw Error("stop");
  };
  EXPECT_THROW(replace_file(path, write_half), Error);
  EXPECT_EQ(contents(path), "old");
  EXPECT_FALSE(exists(dir.path() / "file.partial"));
  replace_file(path, "new");
  EXPECT_EQ(contents(path), "new");
}

TEST(File, NamesThePathAndTheReason) {
  const TempDir dir;
  EXPECT_THAT(failure_of([&] { read_file(dir.path() / "absent", 9); }),
              HasSubstr("absent: No such file"));
  EXPECT_THAT(failure_of([&] { read_file(dir.path(), 9); }), HasSubstr("Is a directory"));
  EXPECT_THAT(failure_of([&] { read_file(dir.write("long", "0123456789"), 9); }),
              HasSubstr("longer than 9 bytes"));
}

TEST(LogCsv, ReadsCellsAsASpreadsheetDoes) {
  using Table = std::vector<std::vector<std::string>>;
  const TempDir dir;
  const auto table_in = [&](const std::string& text) {
    Table table;
    for_each_log_row(dir.write("log", text), [&](CsvRow& row) {
      if (!row.has_line_end) row.cells.emplace_back("(cut)");
      table.push_back(row.cells);
    });
    return table;
  };
  EXPECT_EQ(table_in("a,seconds\r\n\r\n 1 ,\t2\r,\n"),
            (Table{{"a", "seconds"}, {"1", "2"}, {"", ""}}));
  EXPECT_EQ(table_in("seconds\ta\n\t 1,5\n"), (Table{{"seconds", "a"}, {"", "1,5"}}));
  EXPECT_EQ(table_in(R"(" a,""b"" " ,5" tall,"x"y",")"),
            (Table{{R"( a,"b" )", R"(5" tall)", R"(x"y)", "", "(cut)"}}));
  for (const char* text : {"", "\"", "\"\"", "\", \"", "a\r\nb", " 한글 "}) {
    EXPECT_EQ(table_in(quoted_cell(text) + ",z\n"), (Table{{text, "z"}}));
  }
}

TEST(CheckpointFile, RestoresSectionsByNameAndVersion) {
  const TempDir dir;
  std::string text = "text";
  std::vector<int> large(300'001);
  std::iota(large.begin(), large.end(), 0);
  write_checkpoint(dir.path() / "saved", [&](Sections& sections) {
    sections.members("first", 1, text, large);
    sections.members("second", 3, text);
  });

  CheckpointStream stream(dir.path() / "saved");
  const auto sections = read_sections(stream);
  std::string first;
  std::string second;
  std::vector<int> middle;
  sections->required("second", 4, [&](Archive& archive, int version) {
    EXPECT_EQ(version, 3);
    archive(second);
  });
  sections->members("first", 1, first, middle);
  EXPECT_EQ(first + second, "texttext");
  EXPECT_EQ(middle, large);

  const auto refusal = [&](const char* name, int version, auto&... members) {
    return failure_of([&] { sections->members(name, version, members...); });
  };
  EXPECT_THAT(refusal("second", 2, second), HasSubstr("'second' has version 3, newer"));
  EXPECT_THAT(refusal("third", 1, second), HasSubstr("no part 'third'"));
  EXPECT_THAT(refusal("first", 1, first), HasSubstr("bad length"));
  EXPECT_THAT(refusal("second", 3, first, second), HasSubstr("bad length"));
  EXPECT_FALSE(sections->optional("second", 2, [](Archive&, int) { FAIL(); }));
}

TEST(CheckpointFile, RefusesDamageAndNewerVersionsBeforeAnythingIsRead) {
  const TempDir dir;
  std::string state = "some state";
  write_checkpoint(dir.path() / "saved",
                   [&](Sections& sections) { sections.members("part", 1, state); });
  std::string bytes = contents(dir.path() / "saved");
  const auto open = [](const std::filesystem::path& path) { const CheckpointStream stream(path); };
  expect_all_damage_is_refused(dir, bytes, open);

  bytes[8] = 99;
  EXPECT_THAT(failure_of([&] { open(dir.write("newer", bytes)); }),
              HasSubstr("format version 99, newer"));
}

ModelFile small_model() {
  return {"env = \"헬기\"\n",
          {EnvSpec::Kind::kImage, 3, 5, 7, 2, EnvSpec::Padding::kZeros, {"a\"", "b"}, true},
          {1, 3},
          1234,
          {{"head.weight", {2, 3}, {1, 2, 3, 4, 5, 6}}, {"head.bias", {2}, {-1, 0.5}}}};
}

TEST(ModelFile, ReadsWhatWasWritten) {
  const TempDir dir;
  write_model_file(dir.path() / "model", small_model());
  EXPECT_EQ(read_model_file(dir.path() / "model"), small_model());
}

TEST(ModelFile, RefusesDamageAndNewerVersions) {
  const TempDir dir;
  write_model_file(dir.path() / "model", small_model());
  std::string bytes = contents(dir.path() / "model");
  expect_all_damage_is_refused(dir, bytes, read_model_file);

  const std::string_view label = R"("format_version":")";
  bytes[bytes.find(label) + label.size()] = '9';
  EXPECT_THAT(failure_of([&] { read_model_file(dir.write("newer", bytes)); }),
              HasSubstr("format version 9, newer"));
}

TEST(ModelFile, RefusesHeadersThatAreHugeOrDeep) {
  const TempDir dir;
  const auto refusal = [&](const std::string& header) {
    const uint64_t size = header.size();
    const std::string prefix(reinterpret_cast<const char*>(&size), sizeof(size));
    return failure_of([&] { read_model_file(dir.write("model", prefix + header)); });
  };
  EXPECT_THAT(refusal(std::string(2 << 20, ' ')), HasSubstr("at most 1 MiB"));
  EXPECT_THAT(refusal(std::string(500'000, '[')), HasSubstr("nested too deeply"));
  EXPECT_THAT(refusal("{}"), HasSubstr("not a qrush model"));
}

}  // namespace
}  // namespace qrush::testing
