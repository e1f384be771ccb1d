// Reading a shadow map: the depth of a framebuffer, and the view_projection that it was drawn with.
uniform sampler2DShadow u_shadow;
uniform mat4 u_light;

// From the surface to the light, which must be orthographic.
vec3 to_light() {
    return -normalize(vec3(u_light[0][2], u_light[1][2], u_light[2][2]));
}

// 1 in the light, and 0 in shadow.
float sunlit(vec3 world, vec3 normal) {
    vec2 texel = 1.0 / vec2(textureSize(u_shadow, 0)), back = vec2(texel.x, -texel.y);
    // Two texels off the surface, which would otherwise shadow itself.
    float lift = 4.0 * texel.x / length(vec3(u_light[0][0], u_light[1][0], u_light[2][0]));
    vec3 outward = normalize(normal) * sign(dot(normal, to_light()));
    vec4 clip = u_light * vec4(world + lift * outward, 1.0);
    vec3 place = clip.xyz / clip.w * 0.5 + 0.5;
    float light = texture(u_shadow, place + vec3(0.5 * texel, 0.0)) + texture(u_shadow, place - vec3(0.5 * texel, 0.0))
                + texture(u_shadow, place + vec3(0.5 * back, 0.0)) + texture(u_shadow, place - vec3(0.5 * back, 0.0));
    return all(equal(place, clamp(place, 0.0, 1.0))) ? light / 4.0 : 1.0;
}
