// A scene's own lights and sky, for lighting.glsl and studio.glsl. All colours are linear.
// SANDBOX_LIGHTS is how many lights there is room for. The first SANDBOX_SHADOWS may have shadows.
#include "color.glsl"

#ifdef SANDBOX_SKY
uniform samplerCube sandbox_lighting_sky;
uniform float sandbox_lighting_sky_levels;  // of mipmaps, down to one texel a face

vec3 sandbox_sky(vec3 direction, float roughness) {
    float level = max(0.0, sandbox_lighting_sky_levels + 2.0 * log2(max(roughness, 1e-3)) - 0.5);
    vec3 seen = textureLod(sandbox_lighting_sky, direction * vec3(1.0, -1.0, -1.0), level).rgb;
    return sandbox_hdr ? seen : sandbox_linear(seen);
}
#endif

#ifdef SANDBOX_LIGHTS
uniform vec4 sandbox_lighting_places[SANDBOX_LIGHTS];  // a position and 1, or the way to a sun and 0
uniform vec4 sandbox_lighting_colors[SANDBOX_LIGHTS];  // w is 1 over the square of the range
uniform vec4 sandbox_lighting_cones[SANDBOX_LIGHTS];   // Dotted with the way to it: 0 at the rim, 1 inside.
uniform vec3 sandbox_lighting_ambient;

// What comes from all around, to a surface that faces that way.
vec3 sandbox_ambient(vec3 n) {
#ifdef SANDBOX_SKY_LIGHT
    return sandbox_sky(n, 1.0);
#else
    return sandbox_lighting_ambient * (0.75 + 0.25 * n.y);
#endif
}

#ifdef SANDBOX_SHADOWS
uniform sampler2DShadow sandbox_lighting_shadows;
uniform mat4 sandbox_lighting_views[SANDBOX_SHADOWS];  // from the world to 0 to 1 in the light's map
uniform vec4 sandbox_lighting_tiles[SANDBOX_SHADOWS];  // that map's corner and size in the texture
uniform float sandbox_lighting_texels[SANDBOX_SHADOWS];  // a texel's width in the world; a spot's at 1 unit

float sandbox_unshadowed(int light, vec3 world, vec3 n) {
    mat4 view = sandbox_lighting_views[light];
    // Two texels off the surface, which would otherwise shadow itself.
    float lift = 2.0 * sandbox_lighting_texels[light] * (view * vec4(world, 1.0)).w;
    vec4 clip = view * vec4(world + lift * n, 1.0);
    vec3 place = clip.xyz / clip.w;
    vec2 half_texel = 0.5 / vec2(textureSize(sandbox_lighting_shadows, 0));
    vec4 tile = sandbox_lighting_tiles[light];
    vec3 at = vec3(tile.xy + clamp(place.xy * tile.zw, 2.0 * half_texel, tile.zw - 2.0 * half_texel), min(place.z, 1.0));
    vec3 across = vec3(half_texel, 0.0), back = vec3(half_texel.x, -half_texel.y, 0.0);
    float open = textureLod(sandbox_lighting_shadows, at + across, 0.0) + textureLod(sandbox_lighting_shadows, at - across, 0.0)
               + textureLod(sandbox_lighting_shadows, at + back, 0.0) + textureLod(sandbox_lighting_shadows, at - back, 0.0);
    // Shadows fade out at the edge of the map. A light with no map has a tile of no size.
    vec2 from_centre = abs(place.xy - 0.5);
    float inside = clamp(40.0 * (0.5 - max(from_centre.x, from_centre.y)), 0.0, 1.0);
    return tile.z > 0.0 && clip.w > 0.0 ? mix(1.0, open / 4.0, inside) : 1.0;
}
#endif

// What one light sends to a point, but for shadows.
vec3 sandbox_arriving(int light, vec3 world, out vec3 to_light) {
    vec4 place = sandbox_lighting_places[light], color = sandbox_lighting_colors[light];
    vec3 offset = place.xyz - place.w * world;
    float squared = max(dot(offset, offset), 1e-20);
    to_light = offset * inversesqrt(squared);
    float reach = min(squared * color.w, 1.0);
    float cone = clamp(dot(vec4(to_light, 1.0), sandbox_lighting_cones[light]), 0.0, 1.0);
    float fade = (1.0 - reach) * cone;
    return color.rgb * (fade * fade / (1.0 + 8.0 * reach));
}

// Adds up `reflected`, an expression of `to_light`, over the lights.
#ifdef SANDBOX_SHADOWS
#define SANDBOX_SUM_LIGHTS(sum, world, n, reflected) \
    for (int i = 0; i < SANDBOX_SHADOWS; i++) { vec3 to_light, sent = sandbox_arriving(i, world, to_light); sum += sent * sandbox_unshadowed(i, world, n) * (reflected); } \
    for (int i = SANDBOX_SHADOWS; i < SANDBOX_LIGHTS; i++) { vec3 to_light, sent = sandbox_arriving(i, world, to_light); sum += sent * (reflected); }
#else
#define SANDBOX_SUM_LIGHTS(sum, world, n, reflected) \
    for (int i = 0; i < SANDBOX_LIGHTS; i++) { vec3 to_light, sent = sandbox_arriving(i, world, to_light); sum += sent * (reflected); }
#endif
#endif
