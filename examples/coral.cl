// Two chemicals that react and diffuse (the Gray-Scott model). Drag to sow, and right-drag to clear.
// Save this file while it runs, and the new version takes over.
//
//   wavefall sim examples/coral.cl

#pragma wavefall init sow
#pragma wavefall step react
#pragma wavefall show shade
#pragma wavefall speed 900

#pragma wavefall param feed 0.0545 0.01 0.09
#pragma wavefall param kill 0.062 0.04 0.07

// A cell holds the food in x and the coral in y.
kernel void sow(Sim sim, global const float2 *in, global float2 *out) {
    int x = get_global_id(0), y = get_global_id(1);
    bool is_seed = noise_at(y / 8 * sim.width + x / 8, 4) < 0.012f;
    out[cell_at(sim, x, y)] = (float2)(1.0f, is_seed ? 0.9f : 0.0f);
}

kernel void react(Sim sim, global const float2 *in, global float2 *out) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 here = in[cell_at(sim, x, y)];
    float2 around = in[cell_at(sim, x - 1, y)] + in[cell_at(sim, x + 1, y)] + in[cell_at(sim, x, y - 1)] + in[cell_at(sim, x, y + 1)];
    float eaten = here.x * here.y * here.y;
    float2 next = here + (float2)(0.2f, 0.1f) * (around - 4.0f * here);
    next += (float2)(sim.feed * (1.0f - here.x) - eaten, eaten - (sim.feed + sim.kill) * here.y);
    // Left alone, an empty cell would fade into subnormal numbers, which are slow on a CPU.
    if (next.y < 1e-9f) next.y = 0.0f;

    if (sim.mouse_button != 0 && distance((float2)(x, y), (float2)(sim.mouse_x, sim.mouse_y)) < 8.0f) {
        next = sim.mouse_button == 1 ? (float2)(0.5f, 0.3f) : (float2)(1.0f, 0.0f);
    }
    out[cell_at(sim, x, y)] = next;
}

kernel void shade(Sim sim, global const float2 *in, global uint *pixels) {
    int x = get_global_id(0), y = get_global_id(1);
    float coral = in[cell_at(sim, x, y)].y, slope = in[cell_at(sim, x + 1, y + 1)].y - coral;
    float3 colour = mix((float3)(0.01f, 0.07f, 0.13f), (float3)(0.98f, 0.42f, 0.33f), smoothstep(0.08f, 0.32f, coral));
    pixels[cell_at(sim, x, y)] = pixel(colour + 2.2f * slope * (float3)(0.8f, 1.0f, 0.9f));
}
