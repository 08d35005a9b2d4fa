/* A small image pipeline: a workload on which to score the gate with a sampling profiler. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEP __attribute__((noinline)) static

enum {
    SIDE = 256,
    PIXELS = SIDE * SIDE,
    FRAMES = 40
};

static uint8_t image[PIXELS], blurred[PIXELS], packed[2 * PIXELS];
static volatile uint32_t result;

STEP void capture(uint32_t seed) {
    for (int i = 0; i < PIXELS; i++) {
        seed = seed * 1664525 + 1013904223;
        image[i] = (uint8_t)((seed >> 27) + (uint32_t)(i / 512));
    }
}

STEP void blur(void) {
    for (int i = SIDE + 1; i < PIXELS - SIDE - 1; i++) {
        int sum = 0;
        for (int k = 0; k < 9; k++)
            sum += image[i + (k / 3 - 1) * SIDE + k % 3 - 1];
        blurred[i] = (uint8_t)(sum / 9);
    }
}

/* The C library keeps no frame pointers, so the function that calls it is missing from stacks. */
STEP double angle(int across, int down) {
    return atan2(across, down);
}

STEP void find_edges(int end) {
    double strength = 0;
    for (int i = SIDE; i < end; i++)
        strength += angle(blurred[i] - blurred[i - 1], blurred[i] - blurred[i - SIDE]);
    result += strength > 0;
}

STEP uint32_t checksum(const uint8_t *bytes, int count) {
    uint32_t crc = 0;
    for (int i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    return crc;
}

STEP void pack(void) {
    int length = 0;
    for (int i = 0, run = 1; i < PIXELS - 1; i++, run++) {
        if (blurred[i] == blurred[i + 1] && run < 255)
            continue;
        packed[length++] = (uint8_t)run;
        packed[length++] = blurred[i];
        run = 0;
    }
    result += checksum(packed, length / 2);
}

STEP void dither(void) {
    for (int pass = 0; pass < 4; pass++)
        for (int i = 0, error = 0; i < PIXELS; i++) {
            int wanted = blurred[i] + error;
            error = wanted % 16;
            image[i] = (uint8_t)(wanted - error);
        }
}

static int by_brightness(const void *a, const void *b) {
    return *(const uint8_t *)a - *(const uint8_t *)b;
}

STEP void find_median(void) {
    memcpy(packed, image, PIXELS);
    qsort(packed, 6000, 1, by_brightness);
    result += packed[3000];
}

STEP void process(uint32_t frame) {
    capture(frame);
    blur();
    find_edges(PIXELS / 4);
    pack();
    dither();
    find_median();
}

int main(void) {
    for (uint32_t frame = 0; frame < FRAMES; frame++)
        process(frame);
    return result == 1;
}
