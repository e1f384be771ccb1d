// Moves a model's vertices by their bones, into the buffers that it is drawn from.
in vec3 position;
in vec3 normal;
in vec4 bones;
in vec4 weights;
uniform sampler2D matrices;  // three texels a bone, each a column
out vec3 posed_position;
out vec3 posed_normal;
#ifdef TANGENTS
in vec4 tangent;
out vec4 posed_tangent;
#endif

void main() {
    mat3x4 m = mat3x4(0.0);
    int width = textureSize(matrices, 0).x;
    for (int n = 0; n < 4; n++) {
        int first = 3 * int(bones[n]);
        for (int column = 0; column < 3; column++) {
            m[column] += weights[n] * texelFetch(matrices, ivec2(first % width + column, first / width), 0);
        }
    }
    posed_position = vec4(position, 1.0) * m;
    vec3 x = m[0].xyz, y = m[1].xyz, z = m[2].xyz;
    vec3 turned = normal * mat3(cross(y, z), cross(z, x), cross(x, y));
    float side = dot(x, cross(y, z)) < 0.0 ? -1.0 : 1.0;
    posed_normal = turned * (side / max(length(turned), 1e-30));
#ifdef TANGENTS
    posed_tangent = vec4(tangent.xyz * mat3(x, y, z), side * tangent.w);
#endif
}
