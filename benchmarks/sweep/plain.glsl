// The least that draws the sweep's meshes.
#ifdef VERTEX_SHADER
in vec3 corner;
in vec3 offset;
uniform mat4 model;
out vec3 local;

void main() {
    local = corner;
    gl_Position = vec4(0.5 * ((model * vec4(corner, 1.0)).xyz + offset), 1.0);
}
#else
in vec3 local;
uniform float tint;
uniform sampler2D image;
out vec4 color;

void main() {
#ifdef TEXTURED
    color = tint + texture(image, local.xy);
#else
    color = vec4(tint + local, 1.0);
#endif
}
#endif
