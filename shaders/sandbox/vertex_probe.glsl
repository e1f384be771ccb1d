// A vertex keeps the first 16 components of a value, from the last time that its line ran.
out vec4 sandbox_values[4];
out vec4 sandbox_about;  // how often the line ran, and how many components there are

void sandbox_begin() {
    sandbox_about.xy = vec2(sandbox_about.x + 1.0, 0.0);
}

void sandbox_keep(float value) {
    int place = int(sandbox_about.y);
    if (place < 16) {
        sandbox_values[place / 4][place % 4] = value;
        sandbox_about.y += 1.0;
    }
}

void sandbox_keep(vec2 value) { sandbox_keep(value.x); sandbox_keep(value.y); }
void sandbox_keep(vec3 value) { sandbox_keep(value.xy); sandbox_keep(value.z); }
void sandbox_keep(vec4 value) { sandbox_keep(value.xyz); sandbox_keep(value.w); }
void sandbox_keep(int value) { sandbox_keep(float(value)); }
void sandbox_keep(ivec2 value) { sandbox_keep(vec2(value)); }
void sandbox_keep(ivec3 value) { sandbox_keep(vec3(value)); }
void sandbox_keep(ivec4 value) { sandbox_keep(vec4(value)); }
void sandbox_keep(uint value) { sandbox_keep(float(value)); }
void sandbox_keep(uvec2 value) { sandbox_keep(vec2(value)); }
void sandbox_keep(uvec3 value) { sandbox_keep(vec3(value)); }
void sandbox_keep(uvec4 value) { sandbox_keep(vec4(value)); }
void sandbox_keep(bool value) { sandbox_keep(float(value)); }
void sandbox_keep(bvec2 value) { sandbox_keep(vec2(value)); }
void sandbox_keep(bvec3 value) { sandbox_keep(vec3(value)); }
void sandbox_keep(bvec4 value) { sandbox_keep(vec4(value)); }
