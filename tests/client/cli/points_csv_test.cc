#include "client/cli/points_csv.h"

#include <gmock/gmock.h>

namespace remora {
namespace {

TEST(PointsCsv, ReadsTheSamePointsHoweverTheyWereSaved) {
  const std::vector<ProbePoint> expected = {{{1.5, -2, 1234.25}, {0, 1, 0}},
                                            {{0, 0.125, 3}, {-0.5, 0, 2}}};
  for (const char* text : {
           "x,y,z,nx,ny,nz\n1.5,-2,1234.25,0,1,0\n0,0.125,3,-0.5,0,2",
           "\ufeffX , Y, Z ,NX,Ny,nZ\r\n\r\n 1.5, -2 "
           ",1234.25,0,1,0\r\n,,,,,\r\n0,.125,+3,-5e-1,0,2\r\n",
           "nz,name,ny,nx,z,y,x\n0,\"a, "
           "\"\"b\"\"\n\nc\",1,0,1234.25,-2,1.5\n2,#2,0,-0.5,3,0.125,0\n",
           "Lux at 3\" above the floor; x, "
           "y\nsep=;\nx;y;z;nx;ny;nz\n1,5;-2;1.234,25;0;1;0\n0;0,125;3;-0,5;0;2;\n",
           "x (m)\ty (m)\tz "
           "(m)\tn_x\tn_y\tn_z\r1.5\t\u22122\t1,234.25\t0\t1\t0\r0\t0.125\t3\t-0.5\t0\t2\r",
           "# x y z nx ny nz\n1.5  -2 1234.25 0 1 0\n# the desk\n0 0.125 3 -0.5 0 2\n",
           "x,y,z,nx,ny,nz\n\"1,5\",-2,\"1234,25\",0,1,0\nx,y,z,nx,ny,nz\n0,\"0,125\",3,\"-0,5\",0,"
           "2\n",
       }) {
    const auto points = ParsePointsCsv(text);
    ASSERT_TRUE(points.ok()) << text << points.status();
    EXPECT_EQ(*points, expected) << text;
  }
}

TEST(PointsCsv, NamesTheLineOfWhatIsWrongOrAmbiguous) {
  const char* const cases[][2] = {
      {"1,2,3,0,1,0\n", "line 1: no header"},
      {"Title\nx,y,z,nx,ny\n", "line 2: the header has no column named nz"},
      {"x (mm),y,z,nx,ny,nz\n", "no column named x"},
      {"x,X,y,z,nx,ny,nz\n", "line 1: more than one column is named x"},
      {"x,y,z,nx,ny,nz\n\n", "no points"},
      {"x,y,z,nx,ny,nz\n\n1,2,3,0,0,0\n", "line 3: the normal is zero"},
      {"x,y,z,nx,ny,nz\n1,,3,0,1,0\n", "line 2: y is empty"},
      {"x,y,z,nx,ny,nz\n1,2,nan,0,1,0\n", "line 2: z is \"nan\""},
      {"x,y,z,nx,ny,nz\n#DIV/0!,2,3,0,1,0\n", "line 2: x is \"#DIV/0!\""},
      {"x,y,z,nx,ny,nz\n1,2,3\n", "line 2: it ends before the column nx"},
      {"x,y,z,nx,ny,nz\n1,5,2,3,0,1,0\n", "line 2: it has 7 fields"},
      {"x,y,z,nx,ny,nz\n\"1,234\",2,3,0,1,0\n", "line 2: the comma in \"1,234\""},
      {"x;y;z;nx;ny;nz\n0,5;2;3;0;1;0\n1.234;2;3;0;1;0\n",
       "line 3: \"1.234\" and \"0,5\" on line 2"},
      {"x,y,z,nx,ny,nz,name\n1,2,3,0,1,0,\"desk\n1,2,3,0,1,0,a\n",
       "line 2: a quote is never closed"},
      {"x,y,z,nx,ny,nz\n1,2,3,0,1,0\nTotal,2,3,0,1,0\n", "line 3: the row \"Total\" sums up"},
      {"x,y,z,nx,ny,nz\n1,2,3,0,1,0\n\nTOTAL:\n", "line 4: the row \"TOTAL:\" sums up"},
      {"name,x,y,z,nx,ny,nz\na,1,2,3,0,1,0\nTotal,,,,,,\n", "line 3: the row \"Total\" sums up"},
      {"name,x,y,z,nx,ny,nz\na,1,2,3,0,1,0\nb,1,2,3,0,1,0\nGrand Total,2,4,6,0,2,0\n,,,\n",
       "line 4: the row \"Grand Total\" sums up"},
      {"name;x;y;z;nx;ny;nz\na;1;2;3;0;1;0\nSumme;;;;;;\n",
       "line 3: x is empty (the row is \"Summe;;;;;;\")"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(std::string(ParsePointsCsv(text).status().message()), testing::HasSubstr(message));
  }
}

TEST(PointsCsv, AColumnThatSaysTotalInEveryRowIsNoSummary) {
  const auto points =
      ParsePointsCsv("x,y,z,nx,ny,nz,light\n1,2,3,0,1,0,total\n4,5,6,0,1,0,total\n");
  ASSERT_TRUE(points.ok()) << points.status();
  EXPECT_EQ(points->size(), 2u);
}

TEST(PointsCsv, ReflectionsHaveADirectionAndARoughness) {
  const auto parse = [](const std::string& row) {
    return ParsePointsCsv("Roughness;x;y;z;nx;ny;nz;d_x;DY;dz\n" + row, PointColumns::kReflection);
  };
  EXPECT_THAT(parse("0,25;1;2;3;0;1;0;4;5;6").value(),
              testing::ElementsAre(ProbePoint{{1, 2, 3}, {0, 1, 0}, {4, 5, 6}, 0.25}));
  EXPECT_THAT(std::string(parse("30;1;2;3;0;1;0;4;5;6").status().message()),
              testing::HasSubstr("line 2: the roughness is 30, not between 0 and 1"));
  EXPECT_THAT(std::string(parse("0;1;2;3;0;1;0;0;0;0").status().message()),
              testing::HasSubstr("line 2: the direction is zero"));
  const auto plain = ParsePointsCsv("x,y,z,nx,ny,nz\n0,0,0,0,1,0", PointColumns::kReflection);
  EXPECT_EQ(plain.status().message(),
            "line 1: the header has no column named dx, dy, dz, roughness");
}

}  // namespace
}  // namespace remora
