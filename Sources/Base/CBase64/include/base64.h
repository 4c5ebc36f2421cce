// Base64 (RFC 4648, section 4) for bulk data. No memory address depends on the value of a digit.
// `vector` allows AVX2 where the processor has it; the results are the same either way.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BASE64_LINE_BYTES = 48,
    BASE64_LINE_DIGITS = 64,
    /// The number of bytes that `base64_decode` may write past its result.
    BASE64_SLACK = 24,
};

/// The bits that do not make a whole byte yet. It starts as zeros.
typedef struct {
    uint32_t bits;
    uint32_t count;
} base64_carry;

typedef struct {
    size_t read;
    size_t written;
} base64_progress;

bool base64_is_digit(uint8_t byte);

/// Writes the digits with their padding and returns how many bytes that is.
size_t base64_encode(const uint8_t *in, size_t count, uint8_t *out);

/// Writes lines of 64 digits, the last one perhaps shorter and padded, each ended by LF. Returns their length.
size_t base64_encode_lines(const uint8_t *in, size_t count, uint8_t *out, bool vector);

/// Decodes digits, and passes over a single LF or CRLF between two of them. Stops before anything else.
/// `out` has room for `count + BASE64_SLACK` bytes.
base64_progress base64_decode(base64_carry *carry, const uint8_t *in, size_t count, uint8_t *out, bool vector);
