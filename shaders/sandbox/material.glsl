// For fragment shaders of nodes: material(), the colour of glTF's metal and roughness material.
#include "display.glsl"
#include "studio.glsl"

in vec3 v_world;
in vec3 v_normal;
in vec4 sandbox_base;  // These two are linear.
in vec4 sandbox_tint;
in vec4 sandbox_uvs;
in vec4 sandbox_tangent;

uniform float u_metallic, u_roughness, u_alpha_cutoff;
uniform vec3 u_emissive;
uniform sampler2D u_texture;
uniform vec2 sandbox_strengths;  // of the normal map, and of occlusion
uniform sampler2D color_map, metal_roughness_map, normal_map, occlusion_map, emissive_map;
// The last number of each, otherwise 1, is 2 for the second UVs.
uniform mat3 color_uvs, metal_roughness_uvs, normal_uvs, occlusion_uvs, emissive_uvs;

// A bit for each. The built-in shader has them as a constant, so that what it lacks costs nothing.
#ifndef FEATURES
uniform int sandbox_features;
#define FEATURES sandbox_features
#endif
#define HAS(bit) ((FEATURES >> bit & 1) == 1)
const int COLOR_MAP = 0, METAL_ROUGHNESS_MAP = 1, NORMAL_MAP = 2, OCCLUSION_MAP = 3, EMISSIVE_MAP = 4;
const int NODE_TEXTURE = 5, UNLIT_MATERIAL = 6, CUT_OUT = 7, BLENDED = 8, NO_NORMALS = 9, FLAT_FACES = 10;
const int TRUE_WINDING = 11, GIVEN_TANGENTS = 12;

vec2 mapped_uv(mat3 from_uvs) {
    return (from_uvs * vec3(from_uvs[2][2] > 1.5 ? sandbox_uvs.zw : sandbox_uvs.xy, 1.0)).xy;
}

// Safe for a vector of any length, 0 too.
vec3 unit_vector(vec3 vector) {
    vector /= max(max(abs(vector.x), abs(vector.y)), max(abs(vector.z), 1e-30));
    return vector * inversesqrt(max(dot(vector, vector), 1e-30));
}

vec3 material_normal() {
    vec3 dx = dFdx(v_world), dy = dFdy(v_world);
    float side = gl_FrontFacing ? 1.0 : -1.0;
    vec3 n = HAS(FLAT_FACES) ? side * unit_vector(cross(dx, dy)) : unit_vector(v_normal);
    if (!HAS(TRUE_WINDING)) side = side_seen(n, v_world);
    if (HAS(NORMAL_MAP)) {
        // Unless they are given, the tangents are the ways in which u and v grow along the surface.
        vec2 uv = mapped_uv(normal_uvs), ux = dFdx(uv), uy = dFdy(uv);
        float handed = sign(ux.x * uy.y - ux.y * uy.x);
        vec3 along_u = handed * (dx * uy.y - dy * ux.y), along_v = handed * (dy * ux.x - dx * uy.x);
        if (HAS(GIVEN_TANGENTS) && sandbox_tangent.xyz != vec3(0.0)) {
            along_u = sandbox_tangent.xyz;
            along_v = cross(n, along_u) * (sandbox_tangent.w < 0.0 ? -1.0 : 1.0);
        }
        vec3 tangent = unit_vector(along_u - n * dot(n, along_u)), across = cross(n, tangent);
        vec3 bump = (texture(normal_map, uv).xyz * 2.0 - 1.0) * vec3(sandbox_strengths.xx, 1.0);
        n = unit_vector(bump.x * tangent + bump.y * sign(dot(across, along_v)) * across + bump.z * n);
    }
    return side * n;
}

// `sunlit` is 0 in shadow.
vec4 material(vec3 to_sun, float sunlit) {
    vec4 base = sandbox_base;
    if (HAS(COLOR_MAP)) base *= texture(color_map, mapped_uv(color_uvs));
    if (HAS(NODE_TEXTURE)) {
        vec4 texel = texture(u_texture, sandbox_uvs.xy);
        base *= sandbox_image || !sandbox_hdr ? vec4(sandbox_linear(texel.rgb), texel.a) : texel;
    }
    vec3 light = base.rgb * sandbox_tint.rgb;
    if (!HAS(UNLIT_MATERIAL)) {
        vec2 finish = vec2(u_metallic, u_roughness);
        float open = 1.0;
        vec3 glow = u_emissive * sandbox_tint.rgb;
        if (HAS(METAL_ROUGHNESS_MAP)) finish *= texture(metal_roughness_map, mapped_uv(metal_roughness_uvs)).bg;
        if (HAS(OCCLUSION_MAP)) open = mix(1.0, texture(occlusion_map, mapped_uv(occlusion_uvs)).r, sandbox_strengths.y);
        if (HAS(EMISSIVE_MAP)) glow *= texture(emissive_map, mapped_uv(emissive_uvs)).rgb;
        if (!HAS(NO_NORMALS)) {
            vec3 n = material_normal(), to_eye = unit_vector(u_camera - v_world);
            vec3 tinted = light;
            light = open * from_room(tinted, finish, n, to_eye);
#ifdef SANDBOX_LIGHTS
            SANDBOX_SUM_LIGHTS(light, v_world, n, sandbox_reflected(tinted, finish, n, to_eye, to_light))
#else
            light += sunlit * from_sun(tinted, finish, n, to_eye, to_sun);
#endif
        }
        light = sandbox_hdr ? light + glow : tone_mapped(light + glow);
    }
    if (HAS(CUT_OUT) && base.a < u_alpha_cutoff) discard;
    if (HAS(BLENDED) && base.a < 0.004) discard;  // What cannot be seen must not hide what is behind it.
    return vec4(sandbox_hdr ? light : displayed(light), (HAS(BLENDED) ? base.a : 1.0) * sandbox_tint.a);
}
