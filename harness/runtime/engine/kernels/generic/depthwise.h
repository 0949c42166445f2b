/* Any kernel, a pixel at a time. */
static void depthwise_any(const depthwise_row *d) {
    for (ptrdiff_t pixel = 0; pixel < d->output_width; pixel++) {
        for (ptrdiff_t channel = 0; channel < d->channels; channel += LANES) {
            size_t left = d->channels - channel;
            vec sum = load_up_to(d->bias + channel, left, 0);
            for (ptrdiff_t j = 0; j < d->kernel_width; j++) {
                ptrdiff_t column = pixel * d->stride - d->pad + j * d->dilation;
                if (column < 0 || column >= d->width) continue;
                for (ptrdiff_t i = 0; i < d->kernel_rows; i++) {
                    const float *x = d->x + (i * d->row_step + column * d->pixel_step);
                    const float *weights = d->weights + (i * d->kernel_width + j) * d->channels;
                    sum = multiply_add(load_up_to(x + channel, left, 0),
                                       load_up_to(weights + channel, left, 0), sum);
                }
            }
            activate_fused(&d->activation, &sum, 1);
            store_up_to(d->y + pixel * d->channels + channel, sum, left);
        }
    }
}

#define MAX_FAST_WIDTH 5

/* A tile reads across pixels, which a CPU does not foresee. So each of its vectors of channels
 * fetches a share of the next tile's `pixels`, which may be in another core's cache. */
INLINE void fetch_share(const float *row, ptrdiff_t start, ptrdiff_t channel, const int pixels) {
    uintptr_t at = (uintptr_t)row + (start + channel * pixels) * sizeof(float);
    UNROLLED(line, pixels * (int)sizeof(vec) / 64) __builtin_prefetch((void *)(at + line * 64));
}

/* `pixels` neighbouring outputs at once, so that each input is loaded once for all that use it.
 * Only a tile at an edge pays for asking which columns exist. */
INLINE void depthwise_tile(const depthwise_row *d, ptrdiff_t first, const int pixels,
                           const int width, const int stride, const bool at_edge) {
    const ptrdiff_t channels = d->channels, step = d->pixel_step;
    const ptrdiff_t left = first * stride - d->pad;
    const size_t image_width = d->width;
    for (ptrdiff_t next = 0; next < channels; next += LANES) {
        /* The last vector overlaps the one before it rather than being a partial one. */
        const ptrdiff_t channel = next + LANES <= channels ? next : channels - LANES;
        vec sums[ACCUMULATORS];
        UNROLLED(p, pixels) sums[p] = load(d->bias + channel);
        for (ptrdiff_t i = 0; i < d->kernel_rows; i++) {
            const float *row = d->x + i * d->row_step + channel;
            fetch_share(d->x + i * d->row_step, (left + (pixels - 1) * stride + width) * step, next,
                        pixels * stride);
            vec weights[MAX_FAST_WIDTH];
            UNROLLED(j, width) weights[j] = load(d->weights + (i * width + j) * channels + channel);
            UNROLLED(column, (pixels - 1) * stride + width) {
                if (at_edge && (size_t)(left + column) >= image_width) continue;
                vec x = load(row + (left + column) * step);
                UNROLLED(p, pixels) {
                    const int j = column - p * stride;
                    if (j >= 0 && j < width) sums[p] = multiply_add(x, weights[j], sums[p]);
                }
            }
        }
        activate_fused(&d->activation, sums, pixels);
        float *y = d->y + first * channels + channel;
        UNROLLED(p, pixels) {
            if (!at_edge || first + p < d->output_width) store(y + p * channels, sums[p]);
        }
    }
}

INLINE void depthwise_tiles(const depthwise_row *d, const int width, const int stride) {
    const int pixels = 8;
    for (ptrdiff_t first = 0; first < d->output_width; first += pixels) {
        ptrdiff_t left = first * stride - d->pad, right = left + (pixels - 1) * stride + width;
        if (!COMPACT && left >= 0 && right <= d->width && first + pixels <= d->output_width)
            depthwise_tile(d, first, pixels, width, stride, false);
        else
            depthwise_tile(d, first, pixels, width, stride, true);
    }
}

static void depthwise(const depthwise_row *d) {
    bool regular = d->channels >= LANES && d->dilation == 1;
    if (regular && d->kernel_width == 3 && d->stride == 1)
        depthwise_tiles(d, 3, 1);
    else if (regular && d->kernel_width == 3 && d->stride == 2)
        depthwise_tiles(d, 3, 2);
    else if (regular && d->kernel_width == 5 && d->stride == 1)
        depthwise_tiles(d, 5, 1);
    else if (regular && d->kernel_width == 5 && d->stride == 2)
        depthwise_tiles(d, 5, 2);
    else
        depthwise_any(d);
}
