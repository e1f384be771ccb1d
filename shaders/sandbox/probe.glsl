// Comes before a shader that is probed. Each run of the line calls sandbox_begin, and then
// sandbox_keep for each part of the value. Four components are kept at a time.
const int SANDBOX_LAST_RUN = -1, SANDBOX_ALL_RUNS = -2;
uniform int sandbox_run;
uniform int sandbox_draw;
int sandbox_runs = 0;
int sandbox_width = 0;  // the components of one run
int sandbox_next = 0;   // the place of the next one
vec4 sandbox_shown = vec4(0.0);
// The exact bits, in halves that a float can hold. The kind of number stands above the upper half.
vec4 sandbox_upper = vec4(0.0);
vec4 sandbox_lower = vec4(0.0);

void sandbox_begin() {
    const int NOWHERE = -0x40000000;
    bool is_chosen = sandbox_run == SANDBOX_LAST_RUN || sandbox_run == sandbox_runs;
    if (sandbox_run != SANDBOX_ALL_RUNS) sandbox_next = is_chosen ? 0 : NOWHERE;
    sandbox_runs++;
    sandbox_width = 0;
}

void sandbox_store(float shown, uint bits, uint kind) {
    bvec4 here = equal(ivec4(sandbox_next - 4 * sandbox_page), ivec4(0, 1, 2, 3));
    sandbox_shown = mix(sandbox_shown, vec4(shown), here);
    sandbox_upper = mix(sandbox_upper, vec4((bits >> 16) | (kind << 16)), here);
    sandbox_lower = mix(sandbox_lower, vec4(bits & 0xffffu), here);
    sandbox_next++;
    sandbox_width++;
}

void sandbox_keep(float v) { sandbox_store(v, floatBitsToUint(v), 0u); }
void sandbox_keep(int v) { sandbox_store(float(v), uint(v), 1u); }
void sandbox_keep(uint v) { sandbox_store(float(v), v, 2u); }
void sandbox_keep(bool v) { sandbox_store(float(v), uint(v), 3u); }

#define SANDBOX_KEEP_VECTORS(two, three, four) \
    void sandbox_keep(two v) { sandbox_keep(v.x); sandbox_keep(v.y); } \
    void sandbox_keep(three v) { sandbox_keep(v.xy); sandbox_keep(v.z); } \
    void sandbox_keep(four v) { sandbox_keep(v.xyz); sandbox_keep(v.w); }
SANDBOX_KEEP_VECTORS(vec2, vec3, vec4)
SANDBOX_KEEP_VECTORS(ivec2, ivec3, ivec4)
SANDBOX_KEEP_VECTORS(uvec2, uvec3, uvec4)
SANDBOX_KEEP_VECTORS(bvec2, bvec3, bvec4)

void sandbox_report() {
    sandbox_found[0] = vec4(sandbox_runs > max(sandbox_run, 0), sandbox_runs, sandbox_width, sandbox_draw);
    sandbox_found[1] = sandbox_width == 1 ? sandbox_shown.xxxx : sandbox_shown;
    if (sandbox_run == SANDBOX_ALL_RUNS) {
        sandbox_found[0] = sandbox_upper;
        sandbox_found[1] = sandbox_lower;
    }
}
