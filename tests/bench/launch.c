/* Usage: launch REPORT COMMAND...
 * Runs a command, and writes its CPU seconds, wall seconds and peak KiB to REPORT. A process
 * inherits its parent's peak memory, so one that Python starts never reads below about 15 MiB. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127,
    SIGNALLED = 128
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return CANNOT_RUN;
    double start = now();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(CANNOT_RUN);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return CANNOT_RUN;
    double wall = now() - start;

    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    FILE *report = fopen(argv[1], "w");
    if (!report)
        return CANNOT_RUN;
    double cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    fprintf(report, "%.6f %.6f %ld\n", cpu, wall, usage.ru_maxrss);
    if (fclose(report) != 0)
        return CANNOT_RUN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}
