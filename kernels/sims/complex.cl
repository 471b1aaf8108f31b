// Complex numbers as float2, and the rest of what every simulation is given.
// Users' kernels rely on these names: see docs/kernels.md.

static inline float2 cmul(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
static inline float2 cconj(float2 a) { return (float2)(a.x, -a.y); }
static inline float cnorm(float2 a) { return a.x * a.x + a.y * a.y; }
static inline float cabs(float2 a) { return hypot(a.x, a.y); }
static inline float carg(float2 a) { return atan2(a.y, a.x); }
static inline float2 cdiv(float2 a, float2 b) { return cmul(a, cconj(b)) / cnorm(b); }
static inline float2 cis(float angle) { return (float2)(cos(angle), sin(angle)); }
static inline float2 cexp(float2 a) { return exp(a.x) * cis(a.y); }

// The signed number of cycles that bin `index` of `count` stands for, as numpy.fft.fftfreq orders them.
static inline int wavenumber(int index, int count) { return 2 * index < count ? index : index - count; }

// A pseudo-random number from 0 up to 1, which is the same for the same arguments.
static inline float noise_at(uint place, uint seed) {
    uint bits = place * 0x9e3779b1u + seed * 0x85ebca77u + 0x165667b1u;
    for (int round = 0; round < 3; round++) bits = (bits ^ (bits >> 15)) * 0x2c1b3c6du;
    return (bits >> 8) / 16777216.0f;
}

// A colour whose channels run from 0 to 1, as a pixel.
static inline uint pixel(float3 colour) {
    uint3 bytes = convert_uint3(fmin(fmax(colour, 0.0f), 1.0f) * 255.0f + 0.5f);
    return bytes.x | bytes.y << 8 | bytes.z << 16 | 0xff000000u;
}

// Phase as hue, and size as brightness. A size of 1 is full colour, and more burns towards white.
static inline float3 phase_colour(float2 z) {
    float size = sqrt(cnorm(z));
    float2 turn = z / (size + 1e-20f);
    float3 hue = (float3)(0.58f, 0.54f, 0.62f) + turn.x * (float3)(0.46f, -0.19f, -0.25f) + turn.y * (float3)(0.0f, 0.36f, -0.40f);
    float glow = 1.6f * size / (0.6f + size);
    return (float3)(0.015f, 0.02f, 0.04f) + hue * glow + 0.25f * fmax(size - 0.6f, 0.0f);
}

// Warm colours above zero and cold ones below it. They saturate at about 1 and -1.
static inline float3 signed_colour(float value) {
    float t = fabs(value) * rsqrt(0.5f + value * value);
    float3 ramp = (float3)(t * (1.9f - 0.9f * t), t * (0.15f + 0.8f * t), t * (0.18f + t * (-0.55f + 1.1f * t * t)));
    float3 ice = (float3)(0.8f * ramp.z, t * (0.55f + 0.42f * t), ramp.x);
    return (float3)(0.015f, 0.02f, 0.04f) + (value > 0.0f ? ramp : ice);
}
