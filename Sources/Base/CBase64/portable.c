#include "digits.h"

static inline uint8_t digit(uint32_t bits) {
    int value = bits & 63;
    return (uint8_t)((within(value, 0, 25) & (value + 'A')) | (within(value, 26, 51) & (value - 26 + 'a')) |
                     (within(value, 52, 61) & (value - 52 + '0')) | (within(value, 62, 62) & '+') |
                     (within(value, 63, 63) & '/'));
}

bool base64_is_digit(uint8_t byte) { return digit_value(byte) >= 0; }

size_t base64_encode(const uint8_t *in, size_t count, uint8_t *out) {
    size_t written = 0;
    for (size_t read = 0; read < count; read += 3) {
        size_t left = count - read;
        uint32_t group = in[read] << 16 | (left > 1 ? in[read + 1] << 8 : 0) | (left > 2 ? in[read + 2] : 0);
        out[written++] = digit(group >> 18);
        out[written++] = digit(group >> 12);
        out[written++] = left > 1 ? digit(group >> 6) : '=';
        out[written++] = left > 2 ? digit(group) : '=';
    }
    return written;
}

size_t base64_encode_lines(const uint8_t *in, size_t count, uint8_t *out, bool vector) {
    base64_progress done = vector ? base64_avx2_encode_lines(in, count, out) : (base64_progress){0, 0};
    while (done.read < count) {
        size_t line = count - done.read < BASE64_LINE_BYTES ? count - done.read : BASE64_LINE_BYTES;
        done.written += base64_encode(in + done.read, line, out + done.written);
        done.read += line;
        out[done.written++] = '\n';
    }
    return done.written;
}

base64_progress base64_decode(base64_carry *carry, const uint8_t *in, size_t count, uint8_t *out, bool vector) {
    base64_carry held = *carry;
    base64_progress done = {0, 0};
    while (done.read < count) {
        if (vector && held.count == 0) {
            base64_progress groups = base64_avx2_decode(in + done.read, count - done.read, out + done.written);
            done.read += groups.read;
            done.written += groups.written;
            if (done.read == count) break;
        }
        int value = digit_value(in[done.read]);
        if (value < 0) {
            size_t line_end = done.read > 0 ? line_end_length(in + done.read, in + count) : 0;
            if (line_end == 0) break;
            done.read += line_end;
            continue;
        }
        done.read++;
        held.bits = held.bits << 6 | (uint32_t)value;
        held.count += 6;
        if (held.count >= 8) {
            held.count -= 8;
            out[done.written++] = (uint8_t)(held.bits >> held.count);
        }
    }
    held.bits &= (1u << held.count) - 1;
    *carry = held;
    return done;
}
