INLINE vec clip(vec x, float low, float high) {
    return at_most(splat(high), at_least(splat(low), x));
}

INLINE vec hard_sigmoid(vec x, float alpha, float beta) {
    return clip(multiply_add(x, splat(alpha), splat(beta)), 0, 1);
}

/* Adding it rounds a small number to the nearest whole one, which is then in the lowest bits. */
#define ROUNDER 12582912.f

/* e^x = 2^n e^r, where n is the integer nearest to x / ln 2. Below -80 it gives zero, so that
 * neither it nor a softmax makes denormals, on which many cores are very slow. */
INLINE vec exponential(vec x) {
    const float to_integer = ROUNDER + 127; /* n + 127 is the exponent of 2^n */
    vec bounded = clip(x, -80, 80);
    vec shifted = multiply_add(bounded, splat(1.44269504f), splat(to_integer));
    vec n = shifted - to_integer;
    vec r = multiply_add(n, splat(-0.693359375f), bounded); /* ln 2 in two parts; this is exact */
    r = multiply_add(n, splat(2.12194440e-4f), r);
    static const float series[] = {1 / 120.f, 1 / 24.f, 1 / 6.f, 1 / 2.f, 1, 1};
    vec sum = splat(1 / 720.f);
    UNROLLED(i, 6) sum = multiply_add(sum, r, splat(series[i]));
    return choose(x < splat(-80), splat(0), sum * (vec)((uvec)shifted << 23));
}

INLINE vec sigmoid(vec x) {
    return 1 / (1 + exponential(-x));
}

INLINE vec hyperbolic_tangent(vec x) {
    /* Near zero the subtraction would cancel, so the series takes over. */
    vec square = x * x;
    vec series = x * (1 + square * (-1 / 3.f + square * (2 / 15.f)));
    return choose(square < splat(0.01f), series, 2 * sigmoid(x + x) - 1);
}

/* Halving first reaches the whole range of a float, infinity included. */
INLINE vec wide_exponential(vec x) {
    vec root = exponential(x * 0.5f);
    return root * root;
}

/* Abramowitz and Stegun's 7.1.26, which is within 1.5e-7. */
INLINE vec error_function(vec x) {
    static const float series[] = {-1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f};
    vec t = 1 / multiply_add(at_least(-x, x), splat(0.3275911f), splat(1));
    vec sum = splat(1.061405429f);
    UNROLLED(i, 4) sum = multiply_add(sum, t, splat(series[i]));
    vec magnitude = 1 - sum * t * exponential(-x * x);
    return choose(x < splat(0), -magnitude, magnitude);
}

INLINE vec gelu(vec x) {
    return x * multiply_add(error_function(x * 0.70710678f), splat(0.5f), splat(0.5f));
}

/* (1 + tanh(u)) / 2 is sigmoid(2 u). */
INLINE vec gelu_by_tanh(vec x) {
    return x * sigmoid(x * 1.59576912f * (1 + 0.044715f * x * x));
}

INLINE vec quantise(vec x, float step, float lowest) {
    return (clip(x / step, lowest, lowest + 255) + ROUNDER - ROUNDER) * step;
}

INLINE vec square_root(vec x) {
    UNROLLED(i, LANES) x[i] = sqrtf(x[i]);
    return x;
}

/* Finishes `count` results that are still in registers. */
INLINE void activate_fused(const activation *f, vec *results, int count) {
    if (f->kind == ACTIVATION_CLIP) {
        UNROLLED(i, count) results[i] = clip(results[i], f->alpha, f->beta);
    } else if (f->kind == ACTIVATION_HARD_SWISH) {
        UNROLLED(i, count) results[i] *= hard_sigmoid(results[i], f->alpha, f->beta);
    }
    if (f->rescales && f->kind <= LAST_FUSED_ACTIVATION) {
        UNROLLED(i, count) results[i] = multiply_add(results[i], splat(f->scale), splat(f->shift));
    }
}

static void activate(activation f, const float *from, float *to, size_t count) {
#define EACH(expression)                                                                           \
    for (size_t i = 0; i < count; i += LANES) {                                                    \
        vec x = load_up_to(from + i, count - i, 0);                                                \
        store_up_to(to + i, expression, count - i);                                                \
    }                                                                                              \
    break

    switch (f.kind) {
    case ACTIVATION_NONE: EACH(x);
    case ACTIVATION_CLIP: EACH(clip(x, f.alpha, f.beta));
    case ACTIVATION_HARD_SWISH: EACH(x * hard_sigmoid(x, f.alpha, f.beta));
    case ACTIVATION_HARD_SIGMOID: EACH(hard_sigmoid(x, f.alpha, f.beta));
    case ACTIVATION_LEAKY_RELU: EACH(choose(x > splat(0), x, x * f.alpha));
    case ACTIVATION_SIGMOID: EACH(sigmoid(x));
    case ACTIVATION_SWISH: EACH(x * sigmoid(x));
    case ACTIVATION_TANH: EACH(hyperbolic_tangent(x));
    case ACTIVATION_GELU: EACH(gelu(x));
    case ACTIVATION_GELU_TANH: EACH(gelu_by_tanh(x));
    case ACTIVATION_SQRT: EACH(square_root(x));
    case ACTIVATION_EXP: EACH(wide_exponential(x));
    case ACTIVATION_QUANTISE: EACH(quantise(x, f.alpha, f.beta));
    case ACTIVATION_ERF: EACH(error_function(x));
    }
#undef EACH
    for (size_t i = 0; f.rescales && i < count; i++) to[i] = to[i] * f.scale + f.shift;
}
