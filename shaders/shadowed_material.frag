// material.frag, with the sun where u_light is and the shadows that u_shadow holds.
#include "sandbox/material.glsl"
#include "sandbox/shadow.glsl"

out vec4 color;

void main() {
    color = material(to_light(), sunlit(v_world, v_normal));
}
