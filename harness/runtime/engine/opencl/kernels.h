/* The text of the kernels, in OpenCL C 1.2. Each is written once, over `load` and `store`.
 *
 * Images and buffers make separate programs, so a driver that rejects the one may still run the
 * other. Float and half images share theirs: the hardware converts. Sizes and attributes are all
 * arguments, so nothing is compiled for a model or for a shape. */
#pragma once

#define TEXT(...) #__VA_ARGS__ "\n"

// clang-format off
static const char IMAGE_TEXT[] =
"#define SOURCE __read_only image2d_t\n"
"#define TARGET __write_only image2d_t\n"
TEXT(
    int2 wrapped(uint texel) {
        return (int2)((int)(texel % IMAGE_WIDTH), (int)(texel / IMAGE_WIDTH));
    }

    float4 load(SOURCE x, int texel) {
        return read_imagef(x, wrapped(texel));
    }

    /* A device may truncate to a half, which biases every layer, so it is rounded here. */
    void store(TARGET y, int texel, float4 v) {
        if (get_image_channel_data_type(y) == CLK_HALF_FLOAT)
            v = select(as_float4((as_uint4(v) + 0x1000u) & ~0x1fffu), v, v != v);
        write_imagef(y, wrapped(texel), v);
    }
);

static const char BUFFER_TEXT[] =
"#define SOURCE __global const float4 *\n"
"#define TARGET __global float4 *\n"
TEXT(
    float4 load(SOURCE x, int texel) {
        return x[texel];
    }

    void store(TARGET y, int texel, float4 v) {
        y[texel] = v;
    }
);

static const char KERNELS_TEXT[] =
"#define N s0\n"
"#define C s1\n"
"#define H s2\n"
"#define W s3\n"
"#define LANES (int4)(0, 1, 2, 3)\n"
"#define KERNEL(name) __kernel void "
"name(SOURCE a, SOURCE b, TARGET y, __global const float4 *weights, arguments j)\n"
TEXT(
    int work_item(void) {
        return get_global_id(1) * get_global_size(0) + get_global_id(0);
    }

    int slices(int4 size) {
        return (size.C + 3) / 4;
    }

    /* Of a texel's first channel. */
    int4 position(int4 size, int texel) {
        int pixel = texel / slices(size), row = pixel / size.W;
        return (int4)(row / size.H, texel % slices(size) * 4, row % size.H, pixel % size.W);
    }

    float4 load_at(SOURCE x, int4 size, int4 at) {
        return load(x, ((at.N * size.H + at.H) * size.W + at.W) * slices(size) + at.C / 4);
    }

    /* Unlike fmax and clamp, these do not hide a NaN. */
    float4 larger(float4 u, float4 v) {
        return select(v, u, (u > v) | (u != u));
    }

    float4 clip(float4 v, float low, float high) {
        return -larger(-larger(v, (float4)low), (float4)-high);
    }

    float4 activated(const arguments *j, float4 v) {
        switch (j->activation) {
        case ACTIVATION_CLIP: return clip(v, j->alpha, j->beta);
        case ACTIVATION_LEAKY_RELU: return select(v * j->alpha, v, v > 0.0f);
        case ACTIVATION_HARD_SIGMOID: return clip(v * j->alpha + j->beta, 0, 1);
        case ACTIVATION_HARD_SWISH: return v * clip(v * j->alpha + j->beta, 0, 1);
        case ACTIVATION_SIGMOID: return 1.0f / (1.0f + exp(-v));
        case ACTIVATION_SWISH: return v / (1.0f + exp(-v));
        default: return v;
        }
    }

    /* Zero in the channels past the last, whatever was computed there. */
    void finish(TARGET y, int4 size, int texel, float4 v) {
        store(y, texel, select((float4)0, v, texel % slices(size) * 4 + LANES < size.C));
    }
)
TEXT(
    float16 four_times(float4 v) {
        return (float16)(v, v, v, v);
    }

    float16 load_four(SOURCE x, int4 texels, int4 inside) {
        return (float16)(inside.s0 ? load(x, texels.s0) : (float4)0,
                         inside.s1 ? load(x, texels.s1) : (float4)0,
                         inside.s2 ? load(x, texels.s2) : (float4)0,
                         inside.s3 ? load(x, texels.s3) : (float4)0);
    }

    /* An item is one slice of four pixels, which share their weights. It loops over taps, and
     * within them over the slices of `a`. `b` is the residual, or the sum so far. */
    KERNEL(convolve) {
        if (work_item() >= j.items) return;
        int slice = work_item() % slices(j.y), first = work_item() / slices(j.y) * 4;
        int pixels = j.y.N * j.y.H * j.y.W;
        int4 pixel = min(first + LANES, pixels - 1), line = pixel / j.y.W;
        int4 image = line / j.y.H, top = line % j.y.H, left = pixel % j.y.W;
        int depth = j.kind == CONVOLVE_DEPTHWISE ? 1 : 4 * slices(j.a);
        weights += slice * (1 + j.taps.s0 * j.taps.s1 * depth);
        float16 sums = four_times(all(j.from == 0) ? *weights : (float4)0);

        for (int tap = j.from.s0; tap < j.to.s0; tap++) {
            __global const float4 *w = weights + 1 + tap * depth + 4 * j.from.s1;
            int2 reach = (int2)(tap / j.taps.s1, tap % j.taps.s1) * j.dilations - j.pads_before;
            int4 row, column, inside = -1;
            if (j.kind == CONVOLVE_TRANSPOSED) {
                row = (top - reach.s0) / j.strides.s0;
                column = (left - reach.s1) / j.strides.s1;
                inside = (row * j.strides.s0 + reach.s0 == top) &
                         (column * j.strides.s1 + reach.s1 == left);
            } else {
                row = top * j.strides.s0 + reach.s0;
                column = left * j.strides.s1 + reach.s1;
            }
            inside &= (row >= 0) & (row < j.a.H) & (column >= 0) & (column < j.a.W);
            row &= inside, column &= inside; /* or the index might overflow */
            int4 texels = ((image * j.a.H + row) * j.a.W + column) * slices(j.a);

            if (j.kind == CONVOLVE_DEPTHWISE) {
                sums += load_four(a, texels + slice, inside) * four_times(*w);
                continue;
            }
            for (int i = j.from.s1; i < j.to.s1; i++, w += 4) {
                float16 v = load_four(a, texels + i, inside);
                sums += v.s000044448888cccc * four_times(w[0]) +
                        v.s111155559999dddd * four_times(w[1]) +
                        v.s22226666aaaaeeee * four_times(w[2]) +
                        v.s33337777bbbbffff * four_times(w[3]);
            }
        }

        for (int i = first; i < min(first + 4, pixels); i++, sums = sums.s456789abcdef0123) {
            int texel = i * slices(j.y) + slice;
            float4 v = j.has_b ? sums.s0123 + load(b, texel) : sums.s0123;
            finish(y, j.y, texel, activated(&j, v) * j.scale + j.shift);
        }
    }
)
TEXT(
    /* `b` is the result for the parts of the window that came before. */
    KERNEL(pool) {
        if (work_item() >= j.items) return;
        int4 at = position(j.y, work_item());
        int2 corner = at.hi * j.strides - j.pads_before;
        int2 start = max(corner, 0), end = min(corner + j.taps, j.a.hi);
        float4 result = j.kind == POOL_MAX ? -INFINITY : 0.0f;
        int2 from = max(corner + j.from, start), to = min(corner + j.to, end);
        for (int row = from.s0; row < to.s0; row++)
            for (int column = from.s1; column < to.s1; column++) {
                float4 v = load_at(a, j.a, (int4)(at.lo, row, column));
                result = j.kind == POOL_MAX ? larger(result, v) : result + v;
            }
        int2 counted = j.kind == POOL_MEAN ? max(end - start, 0)
                                           : min(corner + j.taps, j.a.hi + j.pads_after) - corner;
        if (j.kind != POOL_MAX) result /= (float)counted.s0 * counted.s1;
        if (j.has_b) {
            float4 before = load(b, work_item());
            result = j.kind == POOL_MAX ? larger(result, before) : result + before;
        }
        finish(y, j.y, work_item(), result);
    }
)
TEXT(
    /* `b` has a texel for each row and then each column: near, far, and the weight of far. */
    KERNEL(resize) {
        if (work_item() >= j.items) return;
        int4 at = position(j.y, work_item());
        float4 row = load(b, at.H), column = load(b, j.y.H + at.W), result = 0.0f;
        for (int i = 0; i < (j.kind == RESIZE_LINEAR ? 4 : 1); i++) {
            at.H = i / 2 ? row.s1 : row.s0;
            at.W = i % 2 ? column.s1 : column.s0;
            float weight = (i / 2 ? row.s2 : 1 - row.s2) * (i % 2 ? column.s2 : 1 - column.s2);
            result += load_at(a, j.a, at) * weight;
        }
        finish(y, j.y, work_item(), result);
    }
)
TEXT(
    float4 load_broadcast(SOURCE x, int4 size, int4 at) {
        float4 v = load_at(x, size, min(at, size - 1));
        return size.C == 1 ? v.s0000 : v;
    }

    float4 combined(int kind, float4 u, float4 v) {
        switch (kind) {
        case BINARY_ADD: return u + v;
        case BINARY_SUB: return u - v;
        case BINARY_MUL: return u * v;
        case BINARY_DIV: return u / v;
        case BINARY_MAX: return larger(u, v);
        default: return -larger(-u, -v);
        }
    }

    KERNEL(map) {
        if (work_item() >= j.items) return;
        int4 at = position(j.y, work_item());
        float4 v = load_broadcast(a, j.a, at);
        if (j.has_b) v = combined(j.kind, v, load_broadcast(b, j.b, at));
        finish(y, j.y, work_item(), activated(&j, v));
    }
)
TEXT(
    float element(SOURCE x, int offset, int4 steps) {
        int index = offset + steps.N + steps.C + steps.H + steps.W;
        float4 v = load(x, index / 4);
        float2 pair = index & 2 ? v.hi : v.lo;
        return index & 1 ? pair.hi : pair.lo;
    }

    /* The position in a tensor of the size `to` that has the same row-major index. */
    int4 reshaped(int4 at, int4 from, int4 to) {
        int index = ((at.N * from.C + at.C) * from.H + at.H) * from.W + at.W;
        int row = index / to.W, plane = row / to.H;
        return (int4)(plane / to.C, plane % to.C, row % to.H, index % to.W);
    }

    /* The one kernel that reads strided views, element by element. */
    KERNEL(gather) {
        if (work_item() >= j.items) return;
        int4 first = position(j.y, work_item());
        float4 result = 0.0f;
        for (int lane = 0; lane < 4; lane++) {
            int4 at = first;
            at.C = min(at.C + lane, j.y.C - 1);
            bool second = false;
            if (j.kind == GATHER_RESHAPE) {
                at = reshaped(at, j.y, j.a);
            } else if (j.kind == GATHER_JOIN) {
                second = all(at >= j.start);
                if (second) at -= j.start;
            } else if (j.kind == GATHER_INTERLEAVE) {
                second = at.C % 2;
                at.C /= 2;
            }
            result = (float4)(result.s123, second ? element(b, j.b_offset, at * j.b_strides)
                                                  : element(a, j.a_offset, at * j.a_strides));
        }
        finish(y, j.y, work_item(), result);
    }
)
"#ifndef IMAGE_WIDTH\n"
TEXT(
    /* `b` has a texel for each pixel: its largest channel, and the sum of exp(channel - largest).
     * SOFTMAX_SUM adds channels to those, an item for each pixel. SOFTMAX_DIVIDE has them all. */
    KERNEL(softmax) {
        int item = work_item();
        if (item >= j.items) return;
        if (j.kind == SOFTMAX_DIVIDE) {
            float4 whole = b[item / slices(j.y)];
            finish(y, j.y, item, exp(a[item] - whole.s0) / whole.s1);
            return;
        }
        __global const float *x = (__global const float *)(a + item * slices(j.a));
        /* Finite, or a stretch of masked channels would give a NaN. */
        float2 before = j.has_b ? b[item].lo : (float2)(-FLT_MAX, 0);
        float top = before.s0, sum = 0;
        for (int c = j.from.s1; c < j.to.s1; c++) top = fmax(top, x[c]);
        for (int c = j.from.s1; c < j.to.s1; c++) sum += exp(x[c] - top);
        y[item] = (float4)(top, sum + before.s1 * exp(before.s0 - top), 0, 0);
    }
)
"#endif\n";
// clang-format on
