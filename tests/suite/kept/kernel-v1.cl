// Uses every directive, field and function of the first release's convention.

#pragma wavefall size 61 30
#pragma wavefall speed 30
#pragma wavefall real
#pragma wavefall extra 2
#pragma wavefall param dt 0.25 0 1
#pragma wavefall param gain 1 0.1 10 log
#pragma wavefall init seed
#pragma wavefall step fft tilt ifft
// #pragma wavefall step hidden_by_this_comment
#if 0
#pragma wavefall step stir
#endif
#pragma wavefall show paint

#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define HERE cell_at(sim, X, Y)
#define SECOND_PLANE (sim.width * sim.height)

kernel void seed(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {
    out[HERE] = in[HERE] + (float2)(noise_at(HERE, 7), 0.0f);
    extra[SECOND_PLANE + HERE] += cis(0.1f * X);
}

kernel void tilt(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {
    out[HERE] = cmul(in[HERE], cis(0.05f * wavenumber(X, sim.width) + 0.03f * wavenumber(Y, sim.height)));
}

kernel void stir(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {
    float2 z = in[cell_at(sim, X + 1, Y - 1)], clock = (float2)(1.0f + sim.time, 1.0f + sim.step);
    extra[HERE] += 0.1f * (float2)(cabs(z), cnorm(z));
    out[HERE] = sim.gain * cdiv(cconj(z), clock) + cexp((float2)(-0.5f, carg(clock)))
        + extra[HERE] + extra[SECOND_PLANE + HERE];
    if (sim.mouse_button != 0) out[HERE] += (float2)(sim.mouse_x + sim.mouse_dx, sim.mouse_y + sim.mouse_dy);
}

kernel void paint(Sim sim, global const float2 *in, global uint *pixels, global float2 *extra) {
    float3 colour = (float3)(X / 255.0f, Y / 255.0f, in[HERE].x / 4.0f);
    if (Y == 0) colour = signed_colour(X - 1);
    if (Y == 1) colour = phase_colour((float2)(X - 1, 0.0f));
    pixels[HERE] = pixel(colour);
}
