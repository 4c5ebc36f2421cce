// The functions that the portable and the vector code share.
#pragma once

#include "base64.h"

/// Returns all ones if `low <= value <= high`, else zero, without a branch.
static inline int within(int value, int low, int high) { return ((low - 1 - value) & (value - high - 1)) >> 8; }

/// Returns the value of a digit, or -1.
static inline int digit_value(int byte) {
    return -1 + (within(byte, 'A', 'Z') & (byte - 'A' + 1)) + (within(byte, 'a', 'z') & (byte - 'a' + 27)) +
           (within(byte, '0', '9') & (byte - '0' + 53)) + (within(byte, '+', '+') & 63) + (within(byte, '/', '/') & 64);
}

/// Returns the length of the LF or CRLF at `in` if a digit follows it, else zero.
static inline size_t line_end_length(const uint8_t *in, const uint8_t *end) {
    if (end - in > 1 && in[0] == '\n' && digit_value(in[1]) >= 0) return 1;
    if (end - in > 2 && in[0] == '\r' && in[1] == '\n' && digit_value(in[2]) >= 0) return 2;
    return 0;
}

/// Encodes whole lines from the start of `in`, or nothing on a processor without AVX2.
base64_progress base64_avx2_encode_lines(const uint8_t *in, size_t count, uint8_t *out);

/// Decodes whole groups of four digits from the start of `in`, or nothing on a processor without AVX2.
base64_progress base64_avx2_decode(const uint8_t *in, size_t count, uint8_t *out);
