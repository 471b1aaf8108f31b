// Light travels on from a screen with holes in it. A step takes the field through a 2-D FFT,
// a kernel of our own and the inverse FFT, all on the device.
//
//   wavefall sim examples/diffraction.cl
//   wavefall sim examples/diffraction.cl --init field.npy --steps 1 --set dt=200 --dump further.npy

#pragma wavefall init holes
#pragma wavefall step fft propagate ifft
#pragma wavefall speed 30

// Lengths are in cells. Here `dt` is the distance that the light goes in a step.
#pragma wavefall param dt 2 0 20
#pragma wavefall param wavelength 2 0.5 8 log

kernel void holes(Sim sim, global const float2 *in, global float2 *out) {
    int x = get_global_id(0), y = get_global_id(1);
    float size = min(sim.width, sim.height), light = 0.0f;
    for (int hole = 0; hole < 6; hole++) {
        float2 centre = 0.5f * (float2)(sim.width, sim.height) + 0.12f * size * cis(hole * M_PI_F / 3.0f);
        light += 1.0f - smoothstep(0.02f * size, 0.035f * size, distance((float2)(x, y), centre));
    }
    out[cell_at(sim, x, y)] = (float2)(light, 0.0f);
}

// Fresnel's approximation: each plane wave falls behind by the square of its tilt.
kernel void propagate(Sim sim, global const float2 *in, global float2 *out) {
    int x = get_global_id(0), y = get_global_id(1), cell = cell_at(sim, x, y);
    float2 tilt = (float2)((float)wavenumber(x, sim.width) / sim.width, (float)wavenumber(y, sim.height) / sim.height);
    out[cell] = cmul(in[cell], cis(-M_PI_F * sim.wavelength * sim.dt * cnorm(tilt)));
}
