/* Plans a short round trip through random towns: a small native program to profile. It has a hot
 * leaf with two callers, recursion, an inlined helper and a callback from the C library. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TOWNS = 400,
    SEARCHED_TOWNS = 9
};

#define OWN_FRAME __attribute__((noinline))

typedef struct town {
    double x, y;
} town;

static inline double square(double value) {
    return value * value;
}

OWN_FRAME static double distance(town a, town b) {
    return sqrt(square(a.x - b.x) + square(a.y - b.y));
}

static void swap(town *a, town *b) {
    town kept = *a;
    *a = *b;
    *b = kept;
}

OWN_FRAME static int west_to_east(const void *a, const void *b) {
    double difference = ((const town *)a)->x - ((const town *)b)->x;
    return (difference > 0) - (difference < 0);
}

/* Reverses each stretch of the route whose ends cross. */
OWN_FRAME static int untangle(town *route) {
    int changes = 0;
    for (int i = 1; i < TOWNS - 2; i++) {
        for (int j = i + 1; j < TOWNS - 1; j++) {
            if (distance(route[i - 1], route[j]) + distance(route[i], route[j + 1]) >=
                distance(route[i - 1], route[i]) + distance(route[j], route[j + 1]))
                continue;
            for (int left = i, right = j; left < right; left++, right--)
                swap(&route[left], &route[right]);
            changes++;
        }
    }
    return changes;
}

// NOLINTNEXTLINE(misc-no-recursion): the sample is meant to recurse
OWN_FRAME static double shortest_path(town *route, int count) {
    double best = count > 1 ? INFINITY : 0;
    for (int next = 1; next < count; next++) {
        swap(&route[1], &route[next]);
        best = fmin(best, distance(route[0], route[1]) + shortest_path(route + 1, count - 1));
        swap(&route[1], &route[next]);
    }
    return best;
}

int main(int argc, char **argv) {
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    unsigned seed = 1;
    double length = 0;
    for (long round = 0; round < rounds; round++) {
        town route[TOWNS];
        for (int i = 0; i < TOWNS; i++)
            route[i] = (town){rand_r(&seed) % 1000, rand_r(&seed) % 1000};
        qsort(route, TOWNS, sizeof *route, west_to_east);
        while (untangle(route))
            continue;
        length += shortest_path(route, SEARCHED_TOWNS);
    }
    printf("%.0f\n", length);
    return 0;
}
