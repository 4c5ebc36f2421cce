// Converts 24 bytes to 32 digits and back in one register.
// Bits are regrouped by multiplication, as Muła and Lemire describe.
#include "digits.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i above(__m256i bytes, char bound) {
    return _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8(bound));
}

AVX2 static inline __m256i between(__m256i bytes, char low, char high) {
    return _mm256_andnot_si256(above(bytes, high), above(bytes, low - 1));
}

/// Adds `amount` to the bytes that `mask` selects.
AVX2 static inline __m256i add_where(__m256i bytes, __m256i mask, char amount) {
    return _mm256_add_epi8(bytes, _mm256_and_si256(mask, _mm256_set1_epi8(amount)));
}

AVX2 static inline void encode_24(const uint8_t *in, uint8_t *out) {
    // The halves overlap, so that nothing past the 24 bytes is read.
    __m256i halves = _mm256_loadu2_m128i((const __m128i_u *)(in + 8), (const __m128i_u *)in);
    __m256i groups = _mm256_shuffle_epi8(halves, _mm256_setr_epi8(
        1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10, 5, 4, 6, 5, 8, 7, 9, 8, 11, 10, 12, 11, 14, 13, 15, 14));
    __m256i even = _mm256_mulhi_epu16(groups & _mm256_set1_epi32(0x0FC0FC00), _mm256_set1_epi32(0x04000040));
    __m256i odd = _mm256_mullo_epi16(groups & _mm256_set1_epi32(0x003F03F0), _mm256_set1_epi32(0x01000010));
    __m256i values = even | odd;
    __m256i digits = _mm256_add_epi8(values, _mm256_set1_epi8('A'));
    digits = add_where(digits, above(values, 25), 'a' - 'Z' - 1);
    digits = add_where(digits, above(values, 51), '0' - 'z' - 1);
    digits = add_where(digits, above(values, 61), '+' - '9' - 1);
    digits = add_where(digits, above(values, 62), '/' - '+' - 1);
    _mm256_storeu_si256((__m256i_u *)out, digits);
}

/// Writes 24 bytes and returns a bit for each of the 32 characters that is no digit.
AVX2 static inline uint32_t decode_32(const uint8_t *in, uint8_t *out) {
    __m256i text = _mm256_loadu_si256((const __m256i_u *)in);
    __m256i upper = between(text, 'A', 'Z'), lower = between(text, 'a', 'z'), number = between(text, '0', '9');
    __m256i plus = _mm256_cmpeq_epi8(text, _mm256_set1_epi8('+'));
    __m256i slash = _mm256_cmpeq_epi8(text, _mm256_set1_epi8('/'));
    __m256i values = add_where(text, upper, -'A');
    values = add_where(values, lower, 26 - 'a');
    values = add_where(values, number, 52 - '0');
    values = add_where(values, plus, 62 - '+');
    values = add_where(values, slash, 63 - '/');
    __m256i pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x0140));
    __m256i groups = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x00011000));
    __m256i halves = _mm256_shuffle_epi8(groups, _mm256_broadcastsi128_si256(
        _mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1)));
    __m256i bytes = _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 3, 7));
    _mm_storeu_si128((__m128i_u *)out, _mm256_castsi256_si128(bytes));
    _mm_storel_epi64((__m128i_u *)(out + 16), _mm256_extracti128_si256(bytes, 1));
    return ~(uint32_t)_mm256_movemask_epi8(upper | lower | number | plus | slash);
}

AVX2 static base64_progress encode_lines(const uint8_t *in, size_t count, uint8_t *out) {
    base64_progress done = {0, 0};
    while (count - done.read >= BASE64_LINE_BYTES) {
        encode_24(in + done.read, out + done.written);
        encode_24(in + done.read + 24, out + done.written + 32);
        done.read += BASE64_LINE_BYTES;
        done.written += BASE64_LINE_DIGITS;
        out[done.written++] = '\n';
    }
    return done;
}

AVX2 static base64_progress decode(const uint8_t *in, size_t count, uint8_t *out) {
    base64_progress done = {0, 0};
    while (count - done.read >= 32) {
        uint32_t non_digits = decode_32(in + done.read, out + done.written);
        if (non_digits == 0) {
            // This is a branch of its own, so that the next load need not wait for this one's result.
            done.read += 32;
            done.written += 24;
        } else {
            size_t groups = (size_t)__builtin_ctz(non_digits) / 4;
            if (groups == 0) break;
            done.read += 4 * groups;
            done.written += 3 * groups;
        }
        done.read += line_end_length(in + done.read, in + count);
    }
    // The caller wipes only its result, and what lies past it may be part of a key.
    memset(out + done.written, 0, BASE64_SLACK);
    return done;
}

base64_progress base64_avx2_encode_lines(const uint8_t *in, size_t count, uint8_t *out) {
    return __builtin_cpu_supports("avx2") ? encode_lines(in, count, out) : (base64_progress){0, 0};
}

base64_progress base64_avx2_decode(const uint8_t *in, size_t count, uint8_t *out) {
    return __builtin_cpu_supports("avx2") ? decode(in, count, out) : (base64_progress){0, 0};
}

#else

base64_progress base64_avx2_encode_lines(const uint8_t *in, size_t count, uint8_t *out) {
    return (base64_progress){0, 0};
}

base64_progress base64_avx2_decode(const uint8_t *in, size_t count, uint8_t *out) { return (base64_progress){0, 0}; }

#endif
