#include "client/cli/points_csv.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/wording/wrong_kind.h"

namespace remora {
namespace {

constexpr std::array kPointColumns = {"x",  "y",  "z",  "nx", "ny",
                                      "nz", "dx", "dy", "dz", "roughness"};
constexpr size_t kMaxTitleLines = 100;
// What spreadsheets and people call a row that sums up the others, as ColumnName spells it.
constexpr std::array kSummaryLabels = {"total", "totals",  "grandtotal", "subtotal",
                                       "sum",   "average", "mean"};

using CsvFields = std::vector<std::string>;

struct CsvRow {
  size_t line = 0;
  CsvFields fields;
};

template <typename... Parts>
absl::Status LineError(size_t line, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", parts...));
}

std::string QuotedField(const std::string& field) {
  size_t length = std::min<size_t>(field.size(), 40);
  while ((field[length] & 0xc0) == 0x80) ++length;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(field.substr(0, length)),
                      length < field.size() ? "...\"" : "\"");
}

// Splits lines into rows, a line at a time, since a quoted field can span several.
class CsvSplitter {
 public:
  explicit CsvSplitter(char delimiter) : delimiter_(delimiter) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, delimiter);
  }
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter() { csv_free(&parser_); }

  // The fields of the row that this line ends. Nothing while a quote is open.
  std::optional<CsvFields> Feed(const std::string& line) {
    if (delimiter_ == ' ') return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (!open_ && absl::StripAsciiWhitespace(line).empty()) return CsvFields();
    const auto end_field = [](void* text, size_t size, void* self) {
      std::string field = size > 0 ? std::string(static_cast<char*>(text), size) : "";
      absl::StripAsciiWhitespace(&field);
      static_cast<CsvSplitter*>(self)->fields_.push_back(std::move(field));
    };
    const auto end_row = [](int, void* self) { static_cast<CsvSplitter*>(self)->open_ = false; };
    open_ = true;
    csv_parse(&parser_, (line + '\n').data(), line.size() + 1, end_field, end_row, this);
    if (open_) return std::nullopt;
    return std::exchange(fields_, {});
  }

 private:
  char delimiter_;
  csv_parser parser_{};
  CsvFields fields_;
  bool open_ = false;
};

struct CsvHeader {
  size_t line = 0;
  char delimiter = ',';
  CsvFields names;
  std::vector<size_t> columns{};  // In the order of kPointColumns.
};

// "X (m)" and "# x" both name x.
std::string ColumnName(const std::string& field) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(field),
                             {{"(m)", ""}, {"[m]", ""}, {"#", ""}, {" ", ""}, {"_", ""}});
}

// The header is the first line that names all the columns, which also settles the delimiter.
absl::StatusOr<CsvHeader> FindCsvHeader(const std::vector<std::string>& lines, size_t columns) {
  absl::Status nearest =
      LineError(1, "no header names the columns ",
                absl::StrJoin(kPointColumns.begin(), kPointColumns.begin() + columns - 1, ", "),
                " and ", kPointColumns[columns - 1]);
  size_t fewest_missing = columns - 1;
  for (size_t i = 0; i < std::min(lines.size(), kMaxTitleLines); ++i) {
    for (const char delimiter : {',', ';', '\t', '|', ' '}) {
      CsvHeader header{i + 1, delimiter,
                       CsvSplitter(delimiter).Feed(lines[i]).value_or(CsvFields())};
      if (delimiter == ' ' && !header.names.empty() && header.names[0] == "#") {
        header.names.erase(header.names.begin());
      }
      CsvFields names;
      for (const std::string& field : header.names) names.push_back(ColumnName(field));
      std::string missing;
      size_t missing_count = 0;
      const char* repeated = nullptr;
      for (size_t c = 0; c < columns; ++c) {
        const auto count = std::ranges::count(names, kPointColumns[c]);
        if (count == 0)
          absl::StrAppend(&missing, missing_count++ > 0 ? ", " : "", kPointColumns[c]);
        if (count > 1) repeated = kPointColumns[c];
        header.columns.push_back(std::ranges::find(names, kPointColumns[c]) - names.begin());
      }
      if (missing_count == 0 && repeated != nullptr) {
        return LineError(i + 1, "more than one column is named ", repeated);
      }
      if (missing_count == 0) return header;
      if (missing_count >= fewest_missing) continue;
      fewest_missing = missing_count;
      nearest = LineError(i + 1, "the header has no column named ", missing);
    }
  }
  return nearest;
}

// Reads numbers with a decimal point or a decimal comma, as long as a file keeps to one.
class DecimalReader {
 public:
  absl::StatusOr<double> Read(size_t line, const char* column, const std::string& field) {
    if (field.empty()) return LineError(line, column, " is empty");
    std::string text = absl::StrReplaceAll(field, {{"\u2212", "-"}});
    const size_t at = text.find_last_of(".,");
    const char mark = at == std::string::npos ? '\0' : text[at];
    bool ambiguous = mark != 0 && IsGrouped(text, mark);
    if (mark != 0 && IsGrouped(text.substr(0, at), mark == '.' ? ',' : '.')) {
      std::erase(text, mark == '.' ? ',' : '.');
      ambiguous = false;
    }
    std::ranges::replace(text, ',', '.');
    double value = 0;
    if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) {
      return LineError(line, column, " is ", QuotedField(field), ", not a finite number");
    }
    if (mark == 0) return value;
    if (mark_ == 0) {
      mark_ = mark;
      first_line_ = line;
      first_ = field;
    } else if (mark != mark_) {
      return LineError(line, QuotedField(field), " and ", QuotedField(first_), " on line ",
                       first_line_,
                       " mix decimal points and commas; use one, with no thousands separators");
    }
    certain_ |= !ambiguous;
    return value;
  }

  // Semicolons go with decimal commas. With any other delimiter, "1,234" could be either.
  [[nodiscard]] absl::Status CheckCertain(char delimiter) const {
    if (mark_ != ',' || certain_ || delimiter == ';') return absl::OkStatus();
    return LineError(first_line_, "the comma in ", QuotedField(first_),
                     " could mark decimals or thousands; use a decimal point and no separators");
  }

 private:
  // Whether the text reads as a whole number with `separator` between its thousands.
  static bool IsGrouped(std::string text, char separator) {
    if (text.starts_with('-') || text.starts_with('+')) text.erase(0, 1);
    if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') return false;
    for (size_t i = 0; i < text.size(); ++i) {
      if ((text.size() - i) % 4 == 0 ? text[i] != separator : !absl::ascii_isdigit(text[i]))
        return false;
    }
    return true;
  }

  char mark_ = 0;
  bool certain_ = false;
  size_t first_line_ = 0;
  std::string first_;
};

absl::Status CheckDirection(size_t line, const char* name, glm::dvec3 direction) {
  const double length = glm::length(direction);
  if (length == 0) return LineError(line, "the ", name, " is zero");
  if (!std::isfinite(length)) return LineError(line, "the ", name, " is too long");
  return absl::OkStatus();
}

absl::StatusOr<ProbePoint> ReadPointRow(const CsvHeader& header, const CsvRow& row,
                                        DecimalReader& decimals) {
  for (size_t i = header.names.size(); i < row.fields.size(); ++i) {
    if (row.fields[i].empty()) continue;
    return LineError(
        row.line, "it has ", row.fields.size(), " fields and the header ", header.names.size(),
        header.delimiter == ',' ? "; decimal commas need semicolons between fields" : "");
  }
  std::array<double, kPointColumns.size()> values{};
  for (size_t c = 0; c < header.columns.size(); ++c) {
    if (header.columns[c] >= row.fields.size()) {
      return LineError(row.line, "it ends before the column ", kPointColumns[c]);
    }
    const auto value = decimals.Read(row.line, kPointColumns[c], row.fields[header.columns[c]]);
    if (!value.ok()) return value.status();
    values[c] = *value;
  }
  const ProbePoint point{{values[0], values[1], values[2]},
                         {values[3], values[4], values[5]},
                         {values[6], values[7], values[8]},
                         values[9]};
  absl::Status status = CheckDirection(row.line, "normal", point.normal);
  if (header.columns.size() == kPointColumns.size()) {
    status.Update(CheckDirection(row.line, "direction", point.direction));
  }
  if (point.roughness < 0 || point.roughness > 1) {
    status.Update(
        LineError(row.line, "the roughness is ", point.roughness, ", not between 0 and 1"));
  }
  if (!status.ok()) return status;
  return point;
}

// An error if a field labels the row as a summary. A label that the row above has too is just data.
absl::Status CheckNoSummary(const CsvRow& row, const CsvRow& above) {
  for (size_t i = 0; i < row.fields.size(); ++i) {
    const std::string label = ColumnName(row.fields[i].substr(0, row.fields[i].find(':')));
    if (std::ranges::count(kSummaryLabels, label) == 0) continue;
    if (i < above.fields.size() && above.fields[i] == row.fields[i]) continue;
    return LineError(row.line, "the row ", QuotedField(row.fields[i]),
                     " sums up the table, and is not a point; remove it");
  }
  return absl::OkStatus();
}

// A spreadsheet shows no lines of text, so the error quotes the row too.
absl::Status RowError(const absl::Status& error, const CsvRow& row, const CsvRow& above,
                      char delimiter) {
  if (absl::Status summary = CheckNoSummary(row, above); !summary.ok()) return summary;
  const std::string text =
      absl::StrJoin(row.fields, std::string(1, delimiter == '\t' ? ' ' : delimiter));
  return absl::InvalidArgumentError(
      absl::StrCat(error.message(), " (the row is ", QuotedField(text), ")"));
}

}  // namespace

absl::StatusOr<std::vector<ProbePoint>> ParsePointsCsv(std::string_view text,
                                                       PointColumns columns) {
  if (text.find('\0') != std::string_view::npos) {
    return NameWrongKind(
        "it", text, FileKind::kPoints,
        absl::InvalidArgumentError("it is not text in UTF-8; save it as \"CSV UTF-8\""));
  }
  const std::vector<std::string> lines = absl::StrSplit(
      absl::StrReplaceAll({text.data(), text.size()},
                          {{"\ufeff", ""}, {"\u00a0", " "}, {"\r\n", "\n"}, {"\r", "\n"}}),
      '\n');
  const absl::StatusOr<CsvHeader> header = FindCsvHeader(lines, static_cast<size_t>(columns));
  if (!header.ok()) return NameWrongKind("it", text, FileKind::kPoints, header.status());

  CsvSplitter splitter(header->delimiter);
  DecimalReader decimals;
  std::vector<ProbePoint> points;
  CsvRow last;
  CsvRow before_last;
  size_t first_line = header->line + 1;
  for (size_t i = header->line; i < lines.size(); ++i) {
    // A comment needs its space: "#1" may be a label, and "#DIV/0!" is a value gone wrong.
    if (first_line == i + 1 && (lines[i] == "#" || lines[i].starts_with("# "))) {
      ++first_line;
      continue;
    }
    std::optional<CsvFields> fields = splitter.Feed(lines[i]);
    if (!fields) continue;
    CsvRow row{std::exchange(first_line, i + 2), *std::move(fields)};
    if (std::ranges::all_of(row.fields, &std::string::empty) || row.fields == header->names)
      continue;
    const absl::StatusOr<ProbePoint> point = ReadPointRow(*header, row, decimals);
    if (!point.ok()) return RowError(point.status(), row, last, header->delimiter);
    points.push_back(*point);
    before_last = std::exchange(last, std::move(row));
  }
  if (first_line <= lines.size()) return LineError(first_line, "a quote is never closed");
  // Sums in all the columns read as a point.
  if (absl::Status status = CheckNoSummary(last, before_last); !status.ok() && points.size() > 1)
    return status;
  if (absl::Status status = decimals.CheckCertain(header->delimiter); !status.ok()) return status;
  if (points.empty()) return LineError(header->line, "no points follow the header");
  return points;
}

absl::StatusOr<std::vector<ProbePoint>> ReadPointsCsv(const std::filesystem::path& path,
                                                      PointColumns columns) {
  const std::string name = absl::Utf8SafeCEscape(path.string());
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  if (!file) return absl::NotFoundError(name + ": " + std::generic_category().message(errno));
  if (std::error_code ignored; is_directory(path, ignored)) {
    return absl::InvalidArgumentError(name + ": it is a folder");
  }
  std::ostringstream text;
  text << (path == "-" ? std::cin.rdbuf() : file.rdbuf());
  auto points = ParsePointsCsv(text.view(), columns);
  if (points.ok()) return points;
  return absl::InvalidArgumentError(absl::StrCat(name, ": ", points.status().message()));
}

}  // namespace remora
