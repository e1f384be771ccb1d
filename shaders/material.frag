// A model's own material. For another mesh, set the uniforms u_metallic and u_roughness.
#include "sandbox/material.glsl"

out vec4 color;

void main() {
    color = material(SUN, 1.0);
}
