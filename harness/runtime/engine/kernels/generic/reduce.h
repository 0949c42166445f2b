/* Of several vectors, those that would pass the last channel overlap the ones before them. */
INLINE void pool_vectors(const pool_window *w, size_t channel, const int vectors,
                         const bool maximum, float scale, float *y) {
    const size_t count = vectors > 1 ? LANES : w->channels - channel;
    size_t at[4];
    UNROLLED(v, vectors) {
        at[v] = channel + v * LANES;
        if (at[v] + count > w->channels) at[v] = w->channels - count;
    }
    vec results[4];
    ivec nans[4] = {0}; /* which a later maximum would hide; a lane of all ones is itself a NaN */
    UNROLLED(v, vectors) results[v] = splat(maximum ? -INFINITY : 0);
    for (size_t i = 0; i < w->rows; i++) {
        const float *row = w->x + (ptrdiff_t)i * w->row_step;
        for (size_t j = 0; j < w->columns; j++) {
            UNROLLED(v, vectors) {
                vec x = load_up_to(row + (ptrdiff_t)j * w->pixel_step + at[v], count, 0);
                results[v] = maximum ? at_least(results[v], x) : results[v] + x;
                if (maximum) nans[v] |= x != x;
            }
        }
    }
    UNROLLED(v, vectors) {
        vec result = maximum ? (vec)((ivec)results[v] | nans[v]) : results[v] * scale;
        store_up_to(y + at[v], result, count);
    }
}

INLINE void pool_channels(const pool_window *w, const bool maximum, float scale, float *y) {
    size_t channel = 0;
    for (; channel + LANES < w->channels; channel += 4 * LANES)
        pool_vectors(w, channel, 4, maximum, scale, y);
    if (channel < w->channels) pool_vectors(w, channel, 1, maximum, scale, y);
}

static void pool_max(const pool_window *w, float *y) {
    pool_channels(w, true, 1, y);
}

static void pool_sum(const pool_window *w, float scale, float *y) {
    pool_channels(w, false, scale, y);
}

static float sum(const float *x, size_t count) {
    vec total = splat(0);
    for (size_t i = 0; i < count; i += LANES) total += load_up_to(x + i, count - i, 0);
    return sum_of_lanes(total);
}

static void softmax(const float *x, float *y, size_t count) {
    vec peaks = splat(-INFINITY), total = splat(0);
    for (size_t i = 0; i < count; i += LANES)
        peaks = at_least(peaks, load_up_to(x + i, count - i, -INFINITY));
    float peak = peaks[0];
    UNROLLED(i, LANES) peak = peaks[i] > peak ? peaks[i] : peak;
    for (size_t i = 0; i < count; i += LANES) {
        vec power = exponential(load_up_to(x + i, count - i, -INFINITY) - peak);
        store_up_to(y + i, power, count - i);
        total += power;
    }
    float scale = 1 / sum_of_lanes(total);
    for (size_t i = 0; i < count; i += LANES)
        store_up_to(y + i, load_up_to(y + i, count - i, 0) * scale, count - i);
}

static void layer_norm(const float *x, const float *scale, const float *bias, float epsilon,
                       float *y, size_t count) {
    float mean = sum(x, count) / count;
    vec squares = splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        vec centred = load_up_to(x + i, count - i, mean) - mean;
        squares = multiply_add(centred, centred, squares);
    }
    float factor = 1 / sqrtf(sum_of_lanes(squares) / count + epsilon);
    for (size_t i = 0; i < count; i += LANES) {
        size_t left = count - i;
        vec normal = (load_up_to(x + i, left, 0) - mean) * factor;
        vec result =
            multiply_add(normal, load_up_to(scale + i, left, 0), load_up_to(bias + i, left, 0));
        store_up_to(y + i, result, left);
    }
}
