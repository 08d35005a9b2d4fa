/* Threads that do tasks for their owner, who takes the results in the order of giving. Whatever
 * depends on that order is left to the owner, so the outcome is the same for any number of helpers:
 *
 *     for (task *next; more_to_do() && (next = pa_crew_vacancy(crew)); pa_crew_give(crew))
 *         prepare(next);
 *     task *done = pa_crew_take(crew);
 *
 * Only the owner calls these functions. */
#ifndef PA_BASE_CREW_H
#define PA_BASE_CREW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct pa_crew pa_crew;

typedef struct pa_crew_plan {
    /* They start as tasks pile up. Without any, or if none can start, the owner does the work. */
    size_t helpers;
    size_t task_count, task_size; /* tasks start zeroed, and are used again and again */
    void (*work)(void *task, void *context);
    void (*release)(void *task, void *context); /* may be NULL */
    void *context;
} pa_crew_plan;

/* How many threads may work at once: `jobs` within reason, or for 0 one for each usable core. */
size_t pa_job_count(uint64_t jobs);

/* NULL on failure. */
pa_crew *pa_crew_new(pa_crew_plan plan);

/* The task to fill in before pa_crew_give, or NULL if all are given and not yet taken. */
void *pa_crew_vacancy(pa_crew *crew);
void pa_crew_give(pa_crew *crew);

/* Does tasks that no helper has begun, until the oldest is done. */
void pa_crew_lend_a_hand(pa_crew *crew);

/* False if a helper is still to finish the oldest task after this long. */
bool pa_crew_wait(pa_crew *crew, long milliseconds);

/* The oldest task, once it is done, or NULL if there is none. It is valid until the next
 * pa_crew_vacancy. */
void *pa_crew_take(pa_crew *crew);

/* Waits for the tasks that were begun, drops the others, and releases all. Takes NULL too. */
void pa_crew_free(pa_crew *crew);

#endif
