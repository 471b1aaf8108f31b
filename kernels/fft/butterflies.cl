// Small forward transforms held in registers, in place and in natural order.

#define SQRT_HALF 0.70710678118654752f
// The true value lies almost midway between two floats. With the upper one, these roots are too long
// by about as much as SQRT_HALF is too short, so repeated transforms keep their norm.
#define COS_PI_8 0.92387956f
#define SIN_PI_8 0.38268343236508977f

INLINE void dft2(cplx *a, cplx *b) {
    cplx sum = add(*a, *b);
    *b = sub(*a, *b);
    *a = sum;
}

INLINE void dft4(cplx *a, cplx *b, cplx *c, cplx *d) {
    cplx even_sum = add(*a, *c), even_difference = sub(*a, *c);
    cplx odd_sum = add(*b, *d), odd_difference = times_minus_i(sub(*b, *d));
    *a = add(even_sum, odd_sum);
    *b = add(even_difference, odd_difference);
    *c = sub(even_sum, odd_sum);
    *d = sub(even_difference, odd_difference);
}

// Multiplies by exp(-2 pi i / 8).
INLINE cplx eighth_turn(cplx a) { return scaled(complex_of(a.re + a.im, a.im - a.re), SQRT_HALF); }

INLINE void swap(cplx *a, cplx *b) {
    cplx held = *a;
    *a = *b;
    *b = held;
}

INLINE void dft8(cplx *v) {
    dft4(v, v + 2, v + 4, v + 6);
    dft4(v + 1, v + 3, v + 5, v + 7);
    cplx even[4] = {v[0], v[2], v[4], v[6]};
    cplx odd[4] = {v[1], eighth_turn(v[3]), times_minus_i(v[5]), times_minus_i(eighth_turn(v[7]))};
    UNROLL for (int k = 0; k < 4; k++) {
        v[k] = add(even[k], odd[k]);
        v[k + 4] = sub(even[k], odd[k]);
    }
}

// Four by four: down the columns, a twiddle, along the rows, and a transpose.
INLINE void dft16(cplx *v) {
    UNROLL for (int i = 0; i < 4; i++) dft4(v + i, v + i + 4, v + i + 8, v + i + 12);
    cplx one = splat((float2)(COS_PI_8, -SIN_PI_8)), three = splat((float2)(SIN_PI_8, -COS_PI_8));
    v[5] = mul(v[5], one);
    v[6] = eighth_turn(v[6]);
    v[7] = mul(v[7], three);
    v[9] = eighth_turn(v[9]);
    v[10] = times_minus_i(v[10]);
    v[11] = times_minus_i(eighth_turn(v[11]));
    v[13] = mul(v[13], three);
    v[14] = times_minus_i(eighth_turn(v[14]));
    v[15] = mul(v[15], scaled(one, -1.0f));
    UNROLL for (int i = 0; i < 16; i += 4) dft4(v + i, v + i + 1, v + i + 2, v + i + 3);
    swap(v + 1, v + 4);
    swap(v + 2, v + 8);
    swap(v + 3, v + 12);
    swap(v + 6, v + 9);
    swap(v + 7, v + 13);
    swap(v + 11, v + 14);
}

// The cosine and sine of 2 pi step / radix, for a radix of 3, 5 or 7 and a step below half of it.
INLINE float2 root_of_unity(int radix, int step) {
    if (radix == 3) return (float2)(-0.5f, 0.86602540378443865f);
    if (radix == 5 && step == 1) return (float2)(0.30901699437494742f, 0.95105651629515357f);
    if (radix == 5) return (float2)(-0.80901699437494742f, 0.58778525229247313f);
    if (step == 1) return (float2)(0.62348980185873353f, 0.78183148246802981f);
    if (step == 2) return (float2)(-0.22252093395631440f, 0.97492791218182361f);
    return (float2)(-0.90096886790241913f, 0.43388373911755812f);
}

// Points n and -n share their cosines and sines, which halves the multiplications.
INLINE void dft_prime(int radix, cplx *v) {
    cplx first = v[0], sums[4], differences[4];
    UNROLL for (int n = 1; n < 4; n++) {
        if (2 * n > radix) continue;
        sums[n] = add(v[n], v[radix - n]);
        differences[n] = times_minus_i(sub(v[n], v[radix - n]));
        v[0] = add(v[0], sums[n]);
    }
    UNROLL for (int k = 1; k < 4; k++) {
        if (2 * k > radix) continue;
        cplx even = first, odd = splat((float2)0.0f);
        UNROLL for (int n = 1; n < 4; n++) {
            if (2 * n > radix) continue;
            int step = k * n % radix;
            float2 root = root_of_unity(radix, 2 * step < radix ? step : radix - step);
            even = add(even, scaled(sums[n], root.x));
            odd = add(odd, scaled(differences[n], 2 * step < radix ? root.y : -root.y));
        }
        v[k] = add(even, odd);
        v[radix - k] = sub(even, odd);
    }
}

// Good and Thomas: when the factors share no divisor, reordering takes the place of twiddles.
INLINE void dft_coprime(int rows, int columns, cplx *v) {
    cplx table[4][7];
    UNROLL for (int column = 0; column < 7; column++) {
        if (column >= columns) continue;
        cplx legs[4];
        UNROLL for (int row = 0; row < 4; row++) legs[row] = v[(row * columns + column * rows) % (rows * columns)];
        if (rows == 2) dft2(legs, legs + 1);
        if (rows == 3) dft_prime(3, legs);
        if (rows == 4) dft4(legs, legs + 1, legs + 2, legs + 3);
        UNROLL for (int row = 0; row < 4; row++) table[row][column] = legs[row];
    }
    UNROLL for (int row = 0; row < 4; row++) if (row < rows) dft_prime(columns, table[row]);
    UNROLL for (int k = 0; k < 20; k++) if (k < rows * columns) v[k] = table[k % rows][k % columns];
}

// exp(-2 pi i step / 25), for a step that is a product of two numbers from 1 to 4.
INLINE float2 root_of_25(int step) {
    if (step == 1) return (float2)(0.9685831611f, -0.2486898872f);
    if (step == 2) return (float2)(0.8763066800f, -0.4817536741f);
    if (step == 3) return (float2)(0.7289686274f, -0.6845471059f);
    if (step == 4) return (float2)(0.5358267950f, -0.8443279255f);
    if (step == 6) return (float2)(0.0627905195f, -0.9980267284f);
    if (step == 8) return (float2)(-0.4257792916f, -0.9048270525f);
    if (step == 9) return (float2)(-0.6374239897f, -0.7705132428f);
    if (step == 12) return (float2)(-0.9921147013f, -0.1253332336f);
    return (float2)(-0.6374239897f, 0.7705132428f);
}

// Five by five: down the columns, a twiddle, and along the rows.
INLINE void dft25(cplx *v) {
    cplx table[5][5];
    UNROLL for (int column = 0; column < 5; column++) {
        cplx legs[5];
        UNROLL for (int row = 0; row < 5; row++) legs[row] = v[5 * row + column];
        dft_prime(5, legs);
        UNROLL for (int row = 0; row < 5; row++) {
            table[row][column] = row * column == 0 ? legs[row] : mul(legs[row], splat(root_of_25(row * column)));
        }
    }
    UNROLL for (int row = 0; row < 5; row++) dft_prime(5, table[row]);
    UNROLL for (int k = 0; k < 25; k++) v[k] = table[k % 5][k / 5];
}
