// Products of quantised weights and several tokens at once, for AVX2 and AVX-512. llama_server.py
// loads these ahead of llama.cpp, whose ggml_ functions they replace; the structures are its layouts.
//
// At 4 bits, a vector holds four weights for each of 8 or 16 outputs, and meets four activations of
// one token. The weights stay unsigned, and are unpacked once for a whole tile of tokens.

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TILE = 32, AHEAD = 2048 };  // tokens at once; bytes of weights fetched ahead

// Eight outputs' weights, or four tokens' activations, interleaved in runs of eight bytes.
typedef struct { uint16_t scale[8]; uint8_t values[128]; } q4_0_weights;
typedef struct { uint16_t scale[4]; int8_t values[128]; } q8_0_tokens;
typedef struct { uint16_t scale[8], least[8]; uint8_t parts[8][12], values[4][256]; } q4_K_weights;
typedef struct { float scale[4]; int8_t values[8][128]; int16_t sums[4][4][4]; } q8_K_tokens;

static inline __m256i load(const void *from) { return _mm256_loadu_si256(from); }

// `split` leaves the outputs in the order 0 1 4 5 2 3 6 7. This goes to that order, and back.
static inline __m256i reorder(__m256i lanes) { return _mm256_permute4x64_epi64(lanes, 0xD8); }

static inline __m256 reorder_floats(__m256 lanes) { return (__m256)reorder((__m256i)lanes); }

static inline __m256 halves(const uint16_t *eight) {
    return reorder_floats(_mm256_cvtph_ps(_mm_loadu_si128((const void *)eight)));
}

// Eight runs of eight bytes become two vectors: each run's first four, and its last four.
static inline void split(const uint8_t *runs, __m256i *two) {
    const __m256 first = (__m256)load(runs), second = (__m256)load(runs + 32);
    two[0] = (__m256i)_mm256_shuffle_ps(first, second, 0x88);
    two[1] = (__m256i)_mm256_shuffle_ps(first, second, 0xDD);
}

static inline __m256i nibbles(__m256i bytes, int shift) {
    return _mm256_and_si256(_mm256_srli_epi16(bytes, shift), _mm256_set1_epi8(15));
}

// `join` makes a vector of two groups of eight outputs, or of the first where only one fits. `step`
// adds four products to each output's sum, and `whole` and `scaled` turn such sums into 32 bits.
#ifdef __AVX512VNNI__
enum { LANES = 16 };
typedef __v16si ints;
typedef __m512 floats;
#define join(a, b) (ints) _mm512_inserti64x4(_mm512_castsi256_si512((__m256i)(a)), (__m256i)(b), 1)
#define pairwise(a, b) (ints) _mm512_madd_epi16((__m512i)(a), (__m512i)(b))
#define step(sum, a, b) (ints) _mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b))
#define whole(sum) (sum)
#define scaled(sum, twice) ((sum) * ((twice) & 0xFFFF))
#else  // A sum is two halves of 16 bits, each at most 16 * 15 * 127.
enum { LANES = 8 };
typedef __v8si ints;
typedef __m256 floats;
#define join(a, b) (ints)(a)
#define pairwise(a, b) (ints) _mm256_madd_epi16((__m256i)(a), (__m256i)(b))
#define step(sum, a, b) \
    (ints) _mm256_add_epi16((__m256i)(sum), _mm256_maddubs_epi16((__m256i)(a), (__m256i)(b)))
#define whole(sum) pairwise(sum, _mm256_set1_epi16(1))
#define scaled(sum, twice) pairwise(sum, twice)
#endif
#define to_floats(lanes) __builtin_convertvector(lanes, floats)

static inline ints repeat(const void *four_bytes) {
    int32_t value;
    memcpy(&value, four_bytes, sizeof value);
    return (ints){0} + value;
}

// 64 bytes of each of two groups, as two vectors.
static inline void split_both(const uint8_t *runs, const uint8_t *others, ints *two) {
    __m256i halves[2][2];
    split(runs, halves[0]);
    split(others, halves[1]);
    for (int i = 0; i < 2; i++) two[i] = join(halves[0][i], halves[1][i]);
}

// For each output and each of four tokens, the product of 32 weights and the token's activations.
static inline void dot(const ints weights[8], const int8_t *tokens, ints sums[4]) {
    for (int t = 0; t < 4; t++) sums[t] = (ints){0};
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        for (int t = 0; t < 4; t++) {
            sums[t] = step(sums[t], weights[i], repeat(tokens + 8 * t + i / 2 * 32 + i % 2 * 4));
            __asm__("" : "+v"(sums[t]));  // or the compiler regroups it, and runs out of registers
        }
}

static inline void fetch_ahead(const void *weights, int bytes) {
    for (int at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)weights + AHEAD + at);
}

static inline void store(float *out, size_t stride, const floats *totals, int tokens, int groups) {
    for (int t = 0; t < tokens; t++)
        for (int g = 0; g < groups; g++)
            _mm256_storeu_ps(out + t * stride + 8 * g,
                             reorder_floats(((const __m256 *)(totals + t))[g]));
}

// A token's scale in one block, and what the weights' offset of 8 adds to its products there.
typedef struct { float scale; int32_t excess; } q8_0_summary;

static inline void summarise(const q8_0_tokens *block, q8_0_summary *four) {
    const __m256i offset = _mm256_set1_epi8(8);
    __m256i pairs = _mm256_setzero_si256();
    for (int at = 0; at < 128; at += 32)
        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(offset, load(block->values + at)));
    const __v8si sums = (__v8si)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    for (int t = 0; t < 4; t++)
        four[t] = (q8_0_summary){_cvtsh_ss(block->scale[t]), sums[2 * t] + sums[2 * t + 1]};
}

void ggml_gemm_q4_0_8x8_q8_0(int width, float *out, size_t stride, const q4_0_weights *matrix,
                             const q8_0_tokens *input, int all_tokens, int outputs) {
    const int blocks = width / 32;
    q8_0_summary summaries[blocks][TILE];
    for (int first = 0; first < all_tokens; first += TILE) {
        const int tokens = all_tokens - first < TILE ? all_tokens - first : TILE;
        const q8_0_tokens *tile = input + (size_t)first / 4 * blocks;
        for (int t = 0; t < tokens; t += 4)
            for (int b = 0; b < blocks; b++) summarise(tile + t / 4 * blocks + b, &summaries[b][t]);
        for (int output = 0; output < outputs; output += LANES) {
            const int groups = outputs - output < LANES ? 1 : LANES / 8;
            const q4_0_weights *block = matrix + (size_t)output / 8 * blocks;
            floats totals[TILE];
            memset(totals, 0, tokens * sizeof *totals);
            for (int b = 0; b < blocks; b++, block++) {
                const q4_0_weights *other = block + (groups - 1) * blocks;
                fetch_ahead(block, sizeof *block);
                if (LANES > 8) fetch_ahead(other, sizeof *other);
                ints weights[8], sums[4];
                split_both(block->values, other->values, weights);
                split_both(block->values + 64, other->values + 64, weights + 2);
                for (int i = 0; i < 4; i++) {
                    // Flipping its top bit adds 8 to a signed nibble.
                    weights[i + 4] = (weights[i] >> 4 & 0x0F0F0F0F) ^ 0x08080808;
                    weights[i] = (weights[i] & 0x0F0F0F0F) ^ 0x08080808;
                }
                const floats scales = (floats)join(halves(block->scale), halves(other->scale));
                const q8_0_tokens *four = tile + b;
                for (int group = 0; group < tokens; group += 4, four += blocks) {
                    dot(weights, four->values, sums);
                    for (int t = 0; t < 4; t++) {
                        const q8_0_summary *token = &summaries[b][group + t];
                        totals[group + t] +=
                            to_floats(whole(sums[t]) - token->excess) * (scales * token->scale);
                    }
                }
            }
            store(out + first * stride + output, stride, totals, tokens, groups);
        }
    }
}

// Twelve bytes hold a 6-bit scale and a 6-bit least value for each output. Each comes out twice in
// its lane, to meet a pair of 16-bit sums.
static inline void unpack_part(const uint8_t *packed, __m256i *scales, __m256i *leasts) {
    __m256i *results[2] = {scales, leasts};
    uint32_t words[3];
    memcpy(words, packed, sizeof words);
    for (int i = 0; i < 2; i++) {
        const uint64_t last = (words[2] >> 4 * i & 0x0F0F0F0F) | (words[i] >> 2 & 0x30303030);
        const __m128i bytes = _mm_cvtsi64_si128(last << 32 | (words[i] & 0x3F3F3F3F));
        const __m128i twice = _mm_setr_epi8(0, 0, 1, 1, 4, 4, 5, 5, 2, 2, 3, 3, 6, 6, 7, 7);
        *results[i] = _mm256_cvtepu8_epi16(_mm_shuffle_epi8(bytes, twice));
    }
}

void ggml_gemm_q4_K_8x8_q8_K(int width, float *out, size_t stride, const q4_K_weights *matrix,
                             const q8_K_tokens *input, int all_tokens, int outputs) {
    const int blocks = width / 256;
    for (int first = 0; first < all_tokens; first += TILE) {
        const int tokens = all_tokens - first < TILE ? all_tokens - first : TILE;
        const q8_K_tokens *tile = input + (size_t)first / 4 * blocks;
        for (int output = 0; output < outputs; output += LANES) {
            const int groups = outputs - output < LANES ? 1 : LANES / 8;
            const q4_K_weights *block = matrix + (size_t)output / 8 * blocks;
            floats totals[TILE];
            memset(totals, 0, tokens * sizeof *totals);
            for (int b = 0; b < blocks; b++, block++) {
                const q4_K_weights *other = block + (groups - 1) * blocks;
                ints sums[TILE], leasts[8];
                memset(sums, 0, tokens * sizeof *sums);
                for (int part = 0; part < 8; part++) {
                    const int share = sizeof *block / 8;
                    fetch_ahead((const char *)block + part * share, share);
                    if (LANES > 8) fetch_ahead((const char *)other + part * share, share);
                    __m256i ours[2], theirs[2];
                    unpack_part(block->parts[part], ours, ours + 1);
                    unpack_part(other->parts[part], theirs, theirs + 1);
                    const ints scales = join(ours[0], theirs[0]);
                    leasts[part] = join(ours[1], theirs[1]);
                    ints weights[8], products[4];
                    for (int i = 0; i < 8; i += 2)
                        split_both(block->values[part / 2] + 32 * i,
                                   other->values[part / 2] + 32 * i, weights + i);
                    for (int i = 0; i < 8; i++) weights[i] = weights[i] >> part % 2 * 4 & 0x0F0F0F0F;
                    const q8_K_tokens *four = tile + b;
                    for (int group = 0; group < tokens; group += 4, four += blocks) {
                        dot(weights, four->values[part], products);
                        for (int t = 0; t < 4; t++) sums[group + t] += scaled(products[t], scales);
                    }
                }
                const floats scale = (floats)join(halves(block->scale), halves(other->scale));
                const floats least = (floats)join(halves(block->least), halves(other->least));
                for (int t = 0; t < tokens; t++) {
                    const q8_K_tokens *four = tile + t / 4 * blocks + b;
                    ints offset = {0};
                    for (int part = 0; part < 8; part++) {
                        const ints pair = repeat(&four->sums[part / 2][t % 4][part % 2 * 2]);
                        offset += pairwise(pair, leasts[part]);
                    }
                    const floats sum = to_floats(sums[t]) * scale - to_floats(offset) * least;
                    totals[t] += sum * four->scale[t % 4];
                }
            }
            store(out + first * stride + output, stride, totals, tokens, groups);
        }
    }
}

// A Q4_K_M file keeps a quarter of its weights at 6 bits. llama.cpp doesn't repack those, so here a
// vector holds 32 weights of one output, and the whole operation is taken over.

typedef struct { uint8_t low[2][2][32], high[2][32]; int8_t parts[16]; uint16_t scale; } q6_K_row;
typedef struct { float scale; int8_t values[8][32]; int16_t sums[16]; } q8_K_token;

enum { F32 = 0, Q6_K = 14, ROWS = 16 };  // two of ggml's types; rows that stay in the cache
typedef struct tensor {
    int type;
    void *buffer;
    int64_t shape[4];
    size_t strides[4];
    int32_t operation, parameters[16], flags;
    struct tensor *sources[10], *viewed;
    size_t view_offset;
    char *data;
} tensor;
typedef struct { int thread, threads; size_t room; q8_K_token *scratch; void *pool; } worker;

// llama.cpp's own functions. It is loaded after this library, so `storm_connect` is told of them.
static bool (*stock_product)(const worker *, tensor *);
static void (*quantise)(const void *floats, q8_K_token *blocks, int64_t width);
static void (*wait_for_all)(void *pool);

void storm_connect(void *product, void *quantiser, void *barrier) {
    stock_product = product, quantise = quantiser, wait_for_all = barrier;
}

static inline __attribute__((always_inline)) void
q6_K_products(const q6_K_row *block, int blocks, const q8_K_token *input, int tokens, float *out,
              size_t stride) {
    __m256 totals[8] = {0};
    for (int b = 0; b < blocks; b++, block++, input++) {
        fetch_ahead(block, sizeof *block);
        const __m256i parts = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)block->parts));
        __m256i sums[8];
        const __m256i offsets = _mm256_mullo_epi16(parts, _mm256_set1_epi16(-32));
        for (int t = 0; t < tokens; t++)
            sums[t] = _mm256_madd_epi16(load(input[t * blocks].sums), offsets);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            const __m256i low = nibbles(load(block->low[i / 4][i % 2]), i % 4 / 2 * 4);
            const __m256i high = _mm256_srli_epi16(load(block->high[i / 4]), i % 4 * 2);
            const __m256i weights = low | (_mm256_slli_epi16(high, 4) & _mm256_set1_epi8(0x30));
            const __m256i two = _mm256_permutevar8x32_epi32(parts, _mm256_set1_epi32(i));
            const __m256i scales = _mm256_shuffle_epi8(
                two, _mm256_set_m128i(_mm_set1_epi16(0x0302), _mm_set1_epi16(0x0100)));
            for (int t = 0; t < tokens; t++) {
                const __m256i token = load(input[t * blocks].values[i]);
                const __m256i pairs = _mm256_maddubs_epi16(weights, token);
                sums[t] = _mm256_add_epi32(sums[t], _mm256_madd_epi16(pairs, scales));
                __asm__("" : "+x"(sums[t]));
            }
        }
        const float scale = _cvtsh_ss(block->scale);
        for (int t = 0; t < tokens; t++)
            totals[t] += _mm256_cvtepi32_ps(sums[t]) * (scale * input[t * blocks].scale);
    }
    for (int t = 0; t < tokens; t++) {
        const __m128 four = _mm256_castps256_ps128(totals[t]) + _mm256_extractf128_ps(totals[t], 1);
        out[t * stride] = (four[0] + four[1]) + (four[2] + four[3]);
    }
}

bool ggml_compute_forward_mul_mat_tiled(const worker *work, tensor *result) {
    const tensor *matrix = result->sources[0], *input = result->sources[1];
    const int64_t blocks = matrix->shape[0] / 256, rows = matrix->shape[1];
    const int64_t tokens = input->shape[1];
    if (matrix->type != Q6_K || input->type != F32 || input->shape[2] * input->shape[3] != 1 ||
        tokens < 2 || work->room < tokens * blocks * sizeof(q8_K_token))
        return stock_product(work, result);
    for (int64_t t = work->thread; t < tokens; t += work->threads)
        quantise(input->data + t * input->strides[1], work->scratch + t * blocks, blocks * 256);
    wait_for_all(work->pool);
    const size_t stride = result->strides[1] / sizeof(float);
    const int64_t end = rows * (work->thread + 1) / work->threads;
    for (int64_t first = rows * work->thread / work->threads; first < end; first += ROWS)
        for (int64_t t = 0, count; t < tokens; t += count) {
            count = tokens - t >= 8 ? 8 : tokens - t >= 4 ? 4 : tokens - t >= 2 ? 2 : 1;
            const q8_K_token *from = work->scratch + t * blocks;
            for (int64_t row = first; row < first + ROWS && row < end; row++) {
                const q6_K_row *weights = (const void *)(matrix->data + row * matrix->strides[1]);
                float *out = (float *)result->data + t * stride + row;
                // With a constant count, the sums stay in registers.
                if (count == 8) q6_K_products(weights, blocks, from, 8, out, stride);
                else if (count == 4) q6_K_products(weights, blocks, from, 4, out, stride);
                else if (count == 2) q6_K_products(weights, blocks, from, 2, out, stride);
                else q6_K_products(weights, blocks, from, 1, out, stride);
            }
        }
    return true;
}
