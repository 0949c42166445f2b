INLINE vec combine(binary_kind kind, vec a, vec b) {
    switch (kind) {
    case BINARY_ADD: return a + b;
    case BINARY_SUB: return a - b;
    case BINARY_MUL: return a * b;
    case BINARY_MAX: return choose(a != a, a, at_least(a, b));
    case BINARY_MIN: return choose(a != a, a, at_most(a, b));
    default: return a / b;
    }
}

INLINE vec fetch(operand x, size_t column, size_t count) {
    return x.column_step ? load_up_to(x.data + column, count, 1) : splat(*x.data);
}

INLINE void binary_rows(binary_kind kind, operand a, operand b, float *y, size_t rows,
                        size_t columns) {
    for (;; a.data += a.row_step, b.data += b.row_step, y += columns) {
        size_t i = 0;
        if (a.column_step && b.column_step)
            for (; i + LANES <= columns; i += LANES)
                store(y + i, combine(kind, load(a.data + i), load(b.data + i)));
        for (; i < columns; i += LANES) {
            size_t left = columns - i;
            store_up_to(y + i, combine(kind, fetch(a, i, left), fetch(b, i, left)), left);
        }
        if (--rows == 0) return;
    }
}

static void binary(binary_kind kind, operand a, operand b, float *y, size_t rows, size_t columns) {
    switch (kind) {
    case BINARY_ADD: binary_rows(BINARY_ADD, a, b, y, rows, columns); break;
    case BINARY_SUB: binary_rows(BINARY_SUB, a, b, y, rows, columns); break;
    case BINARY_MUL: binary_rows(BINARY_MUL, a, b, y, rows, columns); break;
    case BINARY_MAX: binary_rows(BINARY_MAX, a, b, y, rows, columns); break;
    case BINARY_MIN: binary_rows(BINARY_MIN, a, b, y, rows, columns); break;
    default: binary_rows(BINARY_DIV, a, b, y, rows, columns); break;
    }
}

static void copy(operand x, float *y, ptrdiff_t y_row_step, size_t rows, size_t columns) {
    for (;; x.data += x.row_step, y += y_row_step) {
        for (size_t i = 0; i < columns; i += LANES)
            store_up_to(y + i, fetch(x, i, columns - i), columns - i);
        if (--rows == 0) return;
    }
}

static void zip(operand a, operand b, float *y, size_t rows, size_t columns) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++, y += 2 * columns) {
        const float *even = a.data + row * a.row_step, *odd = b.data + row * b.row_step;
        for (size_t next = 0; columns >= LANES && next < columns; next += LANES) {
            const size_t i = next + LANES <= columns ? next : columns - LANES;
            vec pair[2] = {load(even + i), load(odd + i)}, zipped[2] = {0};
            UNROLLED(k, 2 * LANES) zipped[k / LANES][k % LANES] = pair[k % 2][k / 2];
            store(y + 2 * i, zipped[0]);
            store(y + 2 * i + LANES, zipped[1]);
        }
        for (size_t i = 0; columns < LANES && i < columns; i++)
            y[2 * i] = even[i], y[2 * i + 1] = odd[i];
    }
}
