// A post effect: fog that thickens with the distance.
#include "sandbox/color.glsl"
#include "sandbox/depth.glsl"

in vec2 v_uv;
uniform sampler2D u_frame;
uniform vec3 u_fog_color;
uniform float u_density;
out vec4 color;

void main() {
    float depth = u_density * length(view_position(v_uv));
    vec3 seen = texelFetch(u_frame, ivec2(gl_FragCoord.xy), 0).rgb;
    color = vec4(mix(as_light(u_fog_color), seen, exp(-depth * depth)), 1.0);
}
