// Comes before a fragment shader while the heat map is on, and adds its time to the pixel's.
layout(r32ui, binding = SANDBOX_UNIT) uniform uimage2D sandbox_heat;
uint sandbox_read, sandbox_ticks;

void sandbox_start() {
    sandbox_ticks = 0u;
    sandbox_read = clock2x32ARB().x;
}

void sandbox_lap() {
    uint now = clock2x32ARB().x;
    sandbox_ticks += (now - sandbox_read) & SANDBOX_MASK;
    sandbox_read = now;
}

void sandbox_stop() {
    sandbox_lap();
    imageAtomicAdd(sandbox_heat, ivec2(gl_FragCoord.xy) / SANDBOX_CELL, sandbox_ticks);
}
