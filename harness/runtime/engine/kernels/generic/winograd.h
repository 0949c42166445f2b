/* The transforms of F(4x4, 3x3), with the points 0, 1, -1, 2, -2 and infinity (Lavin and Gray,
 * 2015). Each is applied down the columns and then along the rows. */

INLINE void transform_input(const vec d[6], vec t[6]) {
    vec even = multiply_add(d[2], splat(-4), d[4]), odd = multiply_add(d[1], splat(-4), d[3]);
    vec outer = d[4] - d[2], inner = d[3] - d[1];
    t[0] = multiply_add(d[0] - d[2], splat(4), outer);
    t[1] = even + odd;
    t[2] = even - odd;
    t[3] = multiply_add(inner, splat(2), outer);
    t[4] = multiply_add(inner, splat(-2), outer);
    t[5] = multiply_add(inner, splat(-4), d[5] - d[3]);
}

INLINE void transform_output(const vec m[6], vec y[4]) {
    vec near_sum = m[1] + m[2], near_difference = m[1] - m[2];
    vec far_sum = m[3] + m[4], far_difference = m[3] - m[4];
    y[0] = m[0] + near_sum + far_sum;
    y[1] = multiply_add(far_difference, splat(2), near_difference);
    y[2] = multiply_add(far_sum, splat(4), near_sum);
    y[3] = multiply_add(far_difference, splat(8), near_difference) + m[5];
}

static void winograd_input(const float *const *pixels, size_t channels, float *terms,
                           size_t term_step) {
    for (size_t next = 0; next < channels; next += LANES) {
        const size_t channel = next + LANES <= channels ? next : channels - LANES;
        vec columns[6][6], line[6], result[6];
        for (int j = 0; j < 6; j++) {
            UNROLLED(i, 6) line[i] = load(pixels[i * 6 + j] + channel);
            transform_input(line, columns[j]);
        }
        for (int i = 0; i < 6; i++) {
            UNROLLED(j, 6) line[j] = columns[j][i];
            transform_input(line, result);
            UNROLLED(j, 6) store(terms + (i * 6 + j) * term_step + channel, result[j]);
        }
    }
}

static void winograd_output(const winograd_tile *t) {
    for (size_t channel = 0; channel < t->channels; channel += LANES) {
        const size_t left = t->channels - channel;
        vec columns[6][4], line[6], y[4];
        for (int j = 0; j < 6; j++) {
            UNROLLED(i, 6) line[i] = load(t->terms + (i * 6 + j) * t->term_step + channel);
            transform_output(line, columns[j]);
        }
        for (size_t i = 0; i < t->rows; i++) {
            const size_t at = i * t->row_step + channel;
            UNROLLED(j, 6) line[j] = columns[j][i];
            transform_output(line, y);
            UNROLLED(j, 4) {
                y[j] += load(t->bias + channel);
                if (t->residual && (size_t)j < t->columns)
                    y[j] += load_up_to(t->residual + at + j * t->channels, left, 0);
            }
            activate_fused(&t->activation, y, 4);
            UNROLLED(j, 4) {
                if ((size_t)j < t->columns) store_up_to(t->y + at + j * t->channels, y[j], left);
            }
        }
    }
}
