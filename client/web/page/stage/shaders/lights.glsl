// What the native preview's lighting.glsl reads.
layout(std140) uniform Lights { LightData lights[MAX_LIGHTS]; };
layout(std140) uniform Tiles { TileData tiles[MAX_TILES]; };
uniform sampler2DShadow shadow_atlas;
uniform sampler2D shadow_depths;
uniform sampler2D albedo_table;
