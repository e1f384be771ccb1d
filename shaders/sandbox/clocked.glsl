// Comes before a fragment shader while the heat map is on, and adds its time to the pixel's.
layout(r32ui, binding = SANDBOX_UNIT) uniform uimage2D sandbox_heat;
uint sandbox_started;

void sandbox_stop() {
    imageAtomicAdd(sandbox_heat, ivec2(gl_FragCoord.xy) / SANDBOX_CELL, clock2x32ARB().x - sandbox_started);
}

void sandbox_start() {
    sandbox_started = clock2x32ARB().x;
}
