#include <sys/stat.h>

#include <thread>

#include "format/file_test.h"

namespace quern::internal {
namespace {

using FilesTest = FileTest;

TEST_F(FilesTest, EveryTypeReadsBackUnchanged) {
  const FileTable table = EveryType();
  const std::string rows = Shown(Collect(*AllColumns(table), context_));
  EXPECT_THAT(rows, HasSubstr("|9223372036854775807|18446744073709551615|inf|nan|0.01|"));
  for (const std::string path :
       {"a.csv", "a.tsv", "a.csv.gz", "a.CSV.zst", "a.jsonl", "a.json.gz"}) {
    Copy(table, path);
    EXPECT_EQ(Read(path, {}, every_type_), rows) << path;
  }
  Copy(table, "a.txt", {{"format", "text"}});
  EXPECT_EQ(Read("a.txt", {{"format", "text"}}, every_type_), rows);
  const TextOptions options = {{"header", "false"}, {"delimiter", "0"}, {"null", "NA"}};
  Copy(table, "b.txt", options);
  EXPECT_EQ(Read("b.txt", options, every_type_), rows);
}

TEST_F(FilesTest, WhatIsWritten) {
  Save("in.json", R"({"=s":"=1+1","n":-5,"l":["a"]} {"=s":" @x\"y"} {})");
  Copy(Open("in.json"), "out.csv");
  EXPECT_EQ(Contents("out.csv"), "=s,n,l\n=1+1,-5,\"[\"\"a\"\"]\"\n\" @x\"\"y\",,\n\\N,,\n");
  Copy(Open("in.json"), "out.csv", {{"format", "spreadsheet"}});
  EXPECT_EQ(Contents("out.csv"),
            "\uFEFF\"'=s\",n,l\r\n\"'=1+1\",-5,\"[\"\"a\"\"]\"\r\n\"' @x\"\"y\",,\r\n,,\r\n");
  Copy(Open("in.json"), "out.ndjson");
  EXPECT_THAT(Contents("out.ndjson"), HasSubstr("{\"=s\":\"=1+1\",\"n\":-5,\"l\":[\"a\"]}\n{"));
}

TEST_F(FilesTest, AFailedExportLeavesTheOldFileAndNoOther) {
  Save("in.csv", "n\n1\nx\n");
  Save("out.csv", "old");
  EXPECT_THROW(Copy(Open("in.csv", {}, {{"n", TypeId::kBigInt}}), "out.csv"), Error);
  EXPECT_THROW(Copy(Open("in.csv"), "no/such/folder.csv"), Error);
  EXPECT_EQ(Contents("out.csv"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator("."), {}), 2);
}

TEST_F(FilesTest, CompressedFilesMayBeJoinedButNotCutOffOrDamaged) {
  Save("in.csv", "1,a\n2,b\n");
  for (const std::string path : {"t.csv.gz", "t.csv.zst"}) {
    Copy(Open("in.csv"), path, {{"header", "false"}});
    std::string whole = Contents(path);
    Save("no-extension", whole + whole);
    EXPECT_EQ(Read("no-extension"), "column0 BIGINT, column1 VARCHAR: 1|a;2|b;1|a;2|b;");
    for (size_t size = 0; size < whole.size(); ++size) {
      Save(path, whole.substr(0, size));
      EXPECT_THAT(Read(path), HasSubstr(path + " is cut off")) << size;
    }
    whole[whole.size() - 6] ^= 1;
    Save(path, whole);
    EXPECT_THAT(Read(path), HasSubstr(path + " is not valid"));
  }
}

TEST_F(FilesTest, PaddingAndSkippableFramesAreIgnored) {
  Save("in.csv", "n\n1\n");
  Copy(Open("in.csv"), "t.gz");
  Save("padded", Contents("t.gz") + std::string(300'000, '\0'));
  EXPECT_EQ(Read("padded"), "n BIGINT: 1;");
  Save("appended", Contents("t.gz") + "2\n3\n");
  EXPECT_THAT(Read("appended"), HasSubstr("is not valid gzip"));
  Copy(Open("in.csv"), "t.zst");
  Save("parallel", std::string("\x50\x2A\x4D\x18\x01\0\0\0x", 9) + Contents("t.zst"));
  EXPECT_EQ(Read("parallel"), "n BIGINT: 1;");
  Save("archive", "PK\x03\x04");
  EXPECT_THAT(Read("archive"), HasSubstr("was packed with zip"));
}

TEST_F(FilesTest, TheUsedPartOfAZstdWindowCountsAgainstTheMemoryLimit) {
  // A frame with a window of 2 GB: a raw block "n\n1", and then blocks of 128 KB of line ends.
  const auto frame = [](int blocks) {
    std::string bytes("\x28\xB5\x2F\xFD\x00\xA8\x18\0\0n\n1", 12);
    for (int left = blocks; left > 0; --left) bytes += {left == 1 ? '\3' : '\2', 0, 0x10, '\n'};
    return bytes;
  };
  MemoryBudget budget(300'000);
  context_.memory = &budget;
  Save("short.zst", frame(1));
  EXPECT_EQ(Read("short.zst"), "n BIGINT: 1;");
  Save("long.zst", frame(4));
  EXPECT_THAT(Read("long.zst"), HasSubstr("the zstd window of long.zst needs more memory"));
  EXPECT_EQ(budget.used(), 0);
}

TEST_F(FilesTest, AGlobReadsFilesInOrderAndMatchesTheirColumnsByName) {
  Save("day-2.csv", "b;a;c\nx;2,5;true\n");
  Save("day-1.csv", "a,b\n1,w\n");
  Save("day-3.csv", "");
  Save("copy [1].csv", "a\n1\n");
  EXPECT_EQ(Read("day-*.csv"), "a DOUBLE, b VARCHAR, c BOOLEAN: 1.0|w|NULL;2.5|x|true;");
  EXPECT_EQ(Read("copy [1].csv"), "a BIGINT: 1;");
  EXPECT_THAT(Read("night-*.csv"), HasSubstr("no file matches night-*.csv"));
  EXPECT_THAT(Read("none.csv"), HasSubstr("cannot open none.csv: No such file"));
  EXPECT_THAT(Read("."), HasSubstr("is a folder"));
}

TEST_F(FilesTest, APipeIsSampledAndReadOnce) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  std::string text = "n,s\n";
  for (int i = 0; i < 3000; ++i) text += Concat(i, ",", std::string(500, 'x'), "\n");
  const std::jthread writer([&] { Save("pipe", text); });
  const FileTable table = Open("pipe", {{"sample_size", "10"}});
  Copy(table, "out.csv");
  EXPECT_TRUE(Contents("out.csv") == text);
  EXPECT_THROW(Copy(table, "out.csv"), Error);
}

TEST_F(FilesTest, OptionsAreChecked) {
  EXPECT_THAT(Csv("a\n", {{"delimeter", ";"}}), HasSubstr("did you mean \"delimiter\""));
  EXPECT_THAT(Csv("a\n", {{"delimiter", "::"}}), HasSubstr("one ASCII character"));
  EXPECT_THAT(Csv("a\n", {{"sep", ";"}, {"delim", ","}}), HasSubstr("given twice"));
  EXPECT_THAT(Csv("a\n", {{"on_error", "ignore"}}), HasSubstr("one of 'stop', 'skip'"));
  EXPECT_THAT(Csv("a\n", {{"header", "maybe"}}), HasSubstr("true or false"));
  EXPECT_THAT(Csv("a\n", {{"time_zone", "Mars/Olympus"}}), HasSubstr("Mars/Olympus"));
  EXPECT_THAT(Json("{}", {{"header", "true"}}), HasSubstr("not an option for reading JSON"));
}

}  // namespace
}  // namespace quern::internal
