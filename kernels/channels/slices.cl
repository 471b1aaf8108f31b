// The second half of overlap-save. For each channel and frame: take LENGTH bins round the channel, filter them, and
// transform them back, which decimates. Then rotate the samples to 0 Hz, or discriminate their frequency.

typedef struct {
    uint start_low, start_high;  // the number of the first frame's first sample
    uint bits;                   // a spectrum has 1 << bits bins
    uint channels, frames;
    uint line_frames;            // `frames` if each channel has its own line of input, and 0 if all share one
    uint margin;                 // the samples at each end of a frame that are discarded
} Slices;

// A channel is a uint4: its frequency in 2^-64 cycles an input sample, the number of its filter, and its detector.
INLINE ulong frequency_of(uint4 channel) { return upsample(channel.y, channel.x); }
#define FILTER z
#define IS_FM w

// From -0.5 to 0.5.
INLINE float cycles(ulong phase) { return (int)(phase >> 32) * 0x1p-32f; }

INLINE uint nearest_bin(Slices slices, uint4 channel) { return ((frequency_of(channel) >> (63 - slices.bits)) + 1) >> 1; }

// How far the channel is from that bin, in cycles an output sample.
INLINE float remainder_of(Slices slices, uint4 channel) { return cycles(frequency_of(channel) << slices.bits) / LENGTH; }

INLINE uint hop_of(Slices slices) { return LENGTH - 2 * slices.margin; }

// Whole numbers wrap exactly, so the phase is as good after hours as at the start.
INLINE float phase_of(Slices slices, uint4 channel, uint frame) {
    ulong start = upsample(slices.start_high, slices.start_low) + ((ulong)(frame * hop_of(slices)) << slices.bits) / LENGTH;
    return cycles(frequency_of(channel) * start);
}

INLINE uint spectrum_of(Slices slices, uint channel, uint frame) { return (channel * slices.line_frames + frame) << slices.bits; }

// The bin that is point n of the slice, whose negative frequencies come last.
INLINE uint bin_at(Slices slices, uint middle, uint n) {
    return (middle + n - (n < LENGTH / 2 ? 0 : LENGTH)) & ((1u << slices.bits) - 1);
}

INLINE uint output_of(Slices slices, uint channel, uint frame) { return (channel * slices.frames + frame) * hop_of(slices); }

// exp(-2 pi i phase), from Taylor's series at half the angle. The library's functions are several times slower.
INLINE cplx rotation(real phase) {
    real x = (phase - rint(phase)) * M_PI_F, square = x * x, sine = (real)1.0f, cosine = (real)1.0f;
    UNROLL for (int n = 12; n > 0; n -= 2) {
        sine = 1.0f - sine * square * (1.0f / (n * (n + 1)));
        cosine = 1.0f - cosine * square * (1.0f / (n * (n - 1)));
    }
    sine *= x;
    return complex_of((cosine - sine) * (cosine + sine), -2.0f * sine * cosine);
}

// The angle of z in cycles, and 0 for 0. The polynomial is 4.4.49 of Abramowitz and Stegun.
INLINE real angle(cplx z) {
    real across = fabs(z.re), up = fabs(z.im), larger = up > across ? up : across;
    real x = (up > across ? across : up) / (larger > 0.0f ? larger : (real)1.0f), square = x * x;
    real sum = ((0.0028662257f * square - 0.0161657367f) * square + 0.0429096138f) * square - 0.0752896400f;
    sum = (((sum * square + 0.1065626393f) * square - 0.1420889944f) * square + 0.1999355085f) * square - 0.3333314528f;
    real part = (sum * square + 1.0f) * x * (0.5f * M_1_PI_F);
    part = up > across ? 0.25f - part : part;
    part = z.re < 0.0f ? 0.5f - part : part;
    return z.im < 0.0f ? -part : part;
}

// The frequency from `before` to `now`, and the power of `now`. Neither has been rotated.
INLINE cplx discriminate(cplx before, cplx now, real remainder) {
    real power = norm(now);
    return complex_of(power > 0.0f ? angle(mul(now, conjugate(before))) - remainder : (real)0.0f, power);
}
