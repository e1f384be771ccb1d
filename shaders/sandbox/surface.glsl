// glTF's metal and roughness material. Defines say which maps it has.
#ifdef VERTEX_SHADER
#include "mesh.glsl"

out vec4 v_base;
out vec3 v_tint;
out float v_opacity;
#ifdef SECOND_UVS
in vec2 sandbox_second_uv;
#endif
out vec4 v_uvs;

vec3 linear(vec3 color) {
    vec3 curved = pow((max(color, 0.0) + 0.055) / 1.055, vec3(2.4));
    return mix(color / 12.92, curved, step(0.04045, color));
}

void main() {
    place(in_position, in_normal);
    vec4 tint = in_tint * u_color;
    float peak = max(1.0, max(tint.r, max(tint.g, tint.b)));
    v_tint = peak * linear(tint.rgb / peak);
    v_opacity = tint.a;
    v_base = vec4(linear(in_color.rgb), in_color.a);
    v_uvs = in_uv.xyxy;
#ifdef SECOND_UVS
    v_uvs.zw = sandbox_second_uv;
#endif
}
#endif

#ifdef FRAGMENT_SHADER
#include "display.glsl"
#include "studio.glsl"

in vec3 v_world;
in vec3 v_normal;
in vec4 v_uvs;
in vec4 v_base;
in vec3 v_tint;
in float v_opacity;
uniform vec4 factors;  // metallic, roughness, normal scale, occlusion strength
uniform vec3 emissive;
uniform float cutoff;
uniform sampler2D color_map, metal_roughness_map, normal_map, occlusion_map, emissive_map;
// The third row's last number, otherwise 1, is 2 for the second UVs.
uniform mat3 color_uvs, metal_roughness_uvs, normal_uvs, occlusion_uvs, emissive_uvs;
out vec4 color;

vec2 at(mat3 from_uvs) {
    return (from_uvs * vec3(from_uvs[2][2] > 1.5 ? v_uvs.zw : v_uvs.xy, 1.0)).xy;
}

vec3 direction(vec3 vector) {
    vector /= max(max(abs(vector.x), abs(vector.y)), max(abs(vector.z), 1e-30));
    return vector * inversesqrt(max(dot(vector, vector), 1e-30));
}

vec3 normal() {
    vec3 dx = dFdx(v_world), dy = dFdy(v_world), facet = direction(cross(dx, dy));
#ifdef FACETED
    vec3 n = gl_FrontFacing ? facet : -facet;
#else
    vec3 n = direction(v_normal);
#endif
    float side = dot(n, facet) < 0.0 ? -1.0 : 1.0;
#ifdef NORMAL_MAP
    // The tangents are the ways in which u and v grow along the surface.
    vec2 uv = at(normal_uvs), ux = dFdx(uv), uy = dFdy(uv);
    float handed = sign(ux.x * uy.y - ux.y * uy.x);
    vec3 along_u = handed * (dx * uy.y - dy * ux.y), along_v = handed * (dy * ux.x - dx * uy.x);
    vec3 tangent = direction(along_u - n * dot(n, along_u)), across = cross(n, tangent);
    vec3 bump = (texture(normal_map, uv).xyz * 2.0 - 1.0) * vec3(factors.zz, 1.0);
    n = direction(bump.x * tangent + bump.y * sign(dot(across, along_v)) * across + bump.z * n);
#endif
    return side * n;
}

void main() {
    vec4 base = v_base;
#ifdef COLOR_MAP
    base *= texture(color_map, at(color_uvs));
#endif
    vec3 light = base.rgb * v_tint;
#ifndef UNLIT
    vec2 metal_roughness = factors.xy;
    float open = 1.0;
    vec3 glow = emissive * v_tint;
#ifdef METAL_ROUGHNESS_MAP
    metal_roughness *= texture(metal_roughness_map, at(metal_roughness_uvs)).bg;
#endif
#ifdef OCCLUSION_MAP
    open = mix(1.0, texture(occlusion_map, at(occlusion_uvs)).r, factors.w);
#endif
#ifdef EMISSIVE_MAP
    glow *= texture(emissive_map, at(emissive_uvs)).rgb;
#endif
#ifndef NO_NORMALS
    vec3 to_eye = direction(u_camera - v_world);
    light = shaded(light, metal_roughness.x, metal_roughness.y, open, normal(), to_eye);
#endif
    light += glow;
    if (!sandbox_hdr) light = tone_mapped(light);
#endif
#ifdef CUTOFF
    if (base.a < cutoff) discard;
#endif
#ifdef BLENDS
    if (base.a < 0.004) discard;  // What cannot be seen must not hide what is behind it.
#else
    base.a = 1.0;
#endif
    color = vec4(sandbox_hdr ? light : displayed(light), base.a * v_opacity);
}
#endif
