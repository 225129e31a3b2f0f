// No light through walls, however they lie on the lattice.

#include <cstdlib>
#include <random>

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// Upright and square, turned about y by 45 degrees and by any angle, and then turned every way.
Transform RandomPose(int seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> any;
  Transform pose;
  if (seed == 0) return pose;
  pose.translation_m = {300 + any(random), any(random), -200 + any(random)};
  pose.scale.z = seed % 2 == 0 ? 1 : -1;
  const double angle = seed == 1 ? kPiF / 4 : any(random);
  pose.rotation = seed < 4 ? glm::angleAxis(angle, dvec3(0, 1, 0))
                           : normalize(glm::dquat{any(random), any(random), any(random), any(random)});
  return pose;
}

class Walls : public testing::TestWithParam<int> {};

TEST_P(Walls, KeepTheDarkRoomDarkAndTheBrightRoomBrightOnEveryLevel) {
  const TwoRooms rooms(RandomPose(GetParam()));
  for (const float footprint_m : {0.0f, 0.25f, 0.5f}) {
    std::vector<Spot> bright = rooms.Spots(true, 150);
    std::vector<Spot> dark = rooms.Spots(false, 150);
    for (Spot& spot : bright) spot.footprint_m = footprint_m;
    for (Spot& spot : dark) spot.footprint_m = footprint_m;
    LitWorld lit(rooms.scene, SmallWorld(0.04f));
    lit.world().SetInterest(1, {{}, bright});
    lit.world().SetInterest(2, {{}, dark});
    ASSERT_TRUE(lit.Settle());
    if(getenv("WHY")) for(int b=0;b<2;++b) for(auto&s:b?bright:dark){ float v=lit.Read(s).irradiance.x; if(b? std::abs(v/628-1)<0.12 : v<6) continue;
      auto inv=inverse(rooms.to_world); dvec3 l=inv*glm::dvec4(s.position_m,1), n=inv*glm::dvec4(s.normal,0);
      printf("%s fp %.2f at %.3f %.3f %.3f n %.0f %.0f %.0f = %.0f level %.2f\n",b?"bright":"dark",footprint_m,l.x,l.y,l.z,n.x,n.y,n.z,v,lit.Read(s).level);
      Filter f(lit.world().lattice(),[&](Key k){auto it=lit.cells().find(k); if(it==lit.cells().end()) return RemoraNoCell(); auto c=it->second; auto kk=SplitKey(k); float size=0.0625f*(1<<RemoraKeyLevel(kk)); vec3 p=vec3(s.position_m-lit.world().lattice().Center(k))/size; float r=RemoraReach(c.walls,p,s.normal); float y=RemoraLightColor(c.light).x;
        if(r>0&&(b?y<500:y>6)){ dvec3 cc=inv*glm::dvec4(lit.world().lattice().Center(k),1); printf("    L%d f%d p%d c %.3f %.3f %.3f tent %.2f %.2f %.2f reach %.2f y %.0f:",RemoraKeyLevel(kk),RemoraKeyFacing(kk),RemoraKeyPart(kk),cc.x,cc.y,cc.z,1-abs(p.x),1-abs(p.y),1-abs(p.z),r,y); for(int i=0;i<3;++i) if(c.walls[i]&kRemoraWallMask){dvec3 w=inv*glm::dvec4(RemoraWallNormal(c.walls[i]),0); printf(" [%.0f %.0f %.0f %.3f]",w.x,w.y,w.z,RemoraWallDistance(c.walls[i],p));} puts("");} return c;}); f.Sample(s.position_m,s.normal,s.normal,s.footprint_m);} //DEBUG
    for (const Spot& spot : dark) EXPECT_TRUE(lit.Read(spot).found) << footprint_m;
    EXPECT_LE(Brightest(lit.Read(dark)), 0.01 * TwoRooms::kBrightLux) << footprint_m;
    EXPECT_LE(WorstError(lit.Read(bright), vec3(TwoRooms::kBrightLux)), 0.12) << footprint_m;
  }
}

INSTANTIATE_TEST_SUITE_P(Poses, Walls, testing::Range(0, getenv("POSES") ? atoi(getenv("POSES")) : 8));

TEST(WallsInTheAir, KeepTheDarkRoomDark) {
  const TwoRooms rooms(RandomPose(5));
  std::vector<Spot> bright;
  std::vector<Spot> dark;
  for (int i = 0; i < 30; ++i) {
    const dvec3 at(0.05 + 0.01 * i, 0.05 + 0.1 * i, i * 7 % 30 * 0.13 - 1.95);
    dark.push_back({rooms.Placed(at)});
    bright.push_back({rooms.Placed(at * dvec3(-1, 1, 1))});
  }
  LitWorld lit(rooms.scene, SmallWorld(0.03f));
  lit.world().SetInterest(1, {{}, bright});
  lit.world().SetInterest(2, {{}, dark});
  ASSERT_TRUE(lit.Settle());
float footprint_m=0;if(getenv("WHY")) for(int b=0;b<2;++b) for(auto&s:b?bright:dark){ float v=lit.Read(s,vec3(0,1,0)).irradiance.x; if(b? std::abs(v/628-1)<0.12 : v<6) continue;
      auto inv=inverse(rooms.to_world); dvec3 l=inv*glm::dvec4(s.position_m,1), n=inv*glm::dvec4(s.normal,0);
      printf("%s fp %.2f at %.3f %.3f %.3f n %.0f %.0f %.0f = %.0f level %.2f\n",b?"bright":"dark",footprint_m,l.x,l.y,l.z,n.x,n.y,n.z,v,lit.Read(s).level);
      Filter f(lit.world().lattice(),[&](Key k){auto it=lit.cells().find(k); if(it==lit.cells().end()) return RemoraNoCell(); auto c=it->second; auto kk=SplitKey(k); float size=0.0625f*(1<<RemoraKeyLevel(kk)); vec3 p=vec3(s.position_m-lit.world().lattice().Center(k))/size; float r=RemoraReach(c.walls,p,s.normal); float y=RemoraLightColor(c.light).x;
        if(r>0&&(b?y<500:y>6)){ dvec3 cc=inv*glm::dvec4(lit.world().lattice().Center(k),1); printf("    L%d f%d p%d c %.3f %.3f %.3f tent %.2f %.2f %.2f reach %.2f y %.0f:",RemoraKeyLevel(kk),RemoraKeyFacing(kk),RemoraKeyPart(kk),cc.x,cc.y,cc.z,1-abs(p.x),1-abs(p.y),1-abs(p.z),r,y); for(int i=0;i<3;++i) if(c.walls[i]&kRemoraWallMask){dvec3 w=inv*glm::dvec4(RemoraWallNormal(c.walls[i]),0); printf(" [%.0f %.0f %.0f %.3f]",w.x,w.y,w.z,RemoraWallDistance(c.walls[i],p));} puts("");} return c;}); f.Sample(s.position_m,s.normal,s.normal,s.footprint_m);} //DEBUG
  for (size_t i = 0; i < dark.size(); ++i) {
    EXPECT_LE(lit.Read(dark[i], {0, 1, 0}).irradiance.x, 0.01 * TwoRooms::kBrightLux) << i;
    EXPECT_NEAR(lit.Read(bright[i], {0, 1, 0}).irradiance.x / TwoRooms::kBrightLux, 1, 0.12) << i;
  }
}

TEST(WallsAroundAHut, KeepTheDaylightOutOfItsCorners) {
  Scene scene;
  scene.sky.radiance_nits = vec3(1000);
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  AddObject(scene, "Ground", {Quad({-9, 0, -9}, {0, 0, 18}, {18, 0, 0}, grey)});
  Transform turned;
  turned.rotation = glm::angleAxis(0.6, dvec3(0, 1, 0));
  AddObject(scene, "Hut", {Box({-2, -1, -2}, {2, 3, 2}, grey)}, turned);  // Walls of no thickness.
  std::vector<Spot> inside;
  std::vector<Spot> outside;
  for (int i = 0; i < 64; ++i) {
    const dvec3 corner(i % 2 == 0 ? 1 : -1, 0, i % 4 < 2 ? 1 : -1);
    const float footprint_m = 0.0625f * static_cast<float>(1 << (i / 4 % 4));
    const double gap = 0.01 + 0.002 * i;
    inside.push_back({turned.rotation * (corner * (2 - gap)), {0, 1, 0}, footprint_m});
    outside.push_back({turned.rotation * (corner * (2 + gap)), {0, 1, 0}, footprint_m});
  }
  LitWorld lit(scene, SmallWorld(0.05f));
  lit.world().SetInterest(1, {{}, inside});
  lit.world().SetInterest(2, {{}, outside});
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(Brightest(lit.Read(inside)), 0.01 * 1000 * kPiF);
  EXPECT_LT(WorstError(lit.Read(outside), vec3(850 * kPiF)), 0.25);
}

}  // namespace
}  // namespace remora::test
