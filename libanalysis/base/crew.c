#include "base/crew.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/system.h"

enum {
    /* Results are taken by one thread, so more rarely gain time, and each holds an input. */
    MOST_DEFAULT_JOBS = 8,
    MOST_JOBS = 256,
    NANOSECONDS = 1000000000,
};

struct pa_crew {
    pa_crew_plan plan;
    char *tasks;
    pthread_t *threads;
    size_t thread_count;
    size_t taken;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t task_given, task_done;
    size_t given, begun, idle_helpers;
    bool *is_done;
    bool is_dismissed;
};

size_t pa_job_count(uint64_t jobs) {
    if (jobs)
        return jobs < MOST_JOBS ? (size_t)jobs : MOST_JOBS;
    size_t cores = pa_usable_cores();
    return cores < MOST_DEFAULT_JOBS ? cores : MOST_DEFAULT_JOBS;
}

static void *task_at(const pa_crew *crew, size_t number) {
    return crew->tasks + number % crew->plan.task_count * crew->plan.task_size;
}

static bool *done_flag(const pa_crew *crew, size_t number) {
    return &crew->is_done[number % crew->plan.task_count];
}

/* The lock is held before and after. */
static void do_next_task(pa_crew *crew) {
    size_t number = crew->begun++;
    pthread_mutex_unlock(&crew->lock);
    crew->plan.work(task_at(crew, number), crew->plan.context);
    pthread_mutex_lock(&crew->lock);
    *done_flag(crew, number) = true;
    pthread_cond_signal(&crew->task_done);
}

static void *help(void *context) {
    pa_crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    while (!crew->is_dismissed) {
        if (crew->begun < crew->given) {
            do_next_task(crew);
        } else {
            crew->idle_helpers++;
            pthread_cond_wait(&crew->task_given, &crew->lock);
            crew->idle_helpers--;
        }
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* A program expects its signal handlers to run on its own threads. */
static void start_helper(pa_crew *crew) {
    sigset_t blocked;
    sigset_t former;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &former);
    if (pthread_create(&crew->threads[crew->thread_count], NULL, help, crew) == 0)
        crew->thread_count++;
    else
        crew->plan.helpers = crew->thread_count;
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

static void free_memory(pa_crew *crew) {
    free(crew->tasks);
    free(crew->threads);
    free(crew->is_done);
    free(crew);
}

pa_crew *pa_crew_new(pa_crew_plan plan) {
    pa_crew *crew = malloc(sizeof *crew);
    if (!crew)
        return NULL;
    *crew = (pa_crew){.plan = plan,
                      .tasks = calloc(plan.task_count, plan.task_size),
                      .threads = calloc(plan.helpers + 1, sizeof *crew->threads),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .task_given = PTHREAD_COND_INITIALIZER,
                      .task_done = PTHREAD_COND_INITIALIZER,
                      .is_done = calloc(plan.task_count, sizeof *crew->is_done)};
    if (crew->tasks && crew->threads && crew->is_done)
        return crew;
    free_memory(crew);
    return NULL;
}

void *pa_crew_vacancy(pa_crew *crew) {
    return crew->given - crew->taken < crew->plan.task_count ? task_at(crew, crew->given) : NULL;
}

void pa_crew_give(pa_crew *crew) {
    pthread_mutex_lock(&crew->lock);
    *done_flag(crew, crew->given++) = false;
    bool is_short_handed = crew->given - crew->begun > crew->idle_helpers;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->task_given);
    if (is_short_handed && crew->thread_count < crew->plan.helpers)
        start_helper(crew);
}

static bool is_oldest_pending(const pa_crew *crew) {
    return crew->taken < crew->given && !*done_flag(crew, crew->taken);
}

void pa_crew_lend_a_hand(pa_crew *crew) {
    pthread_mutex_lock(&crew->lock);
    while (is_oldest_pending(crew) && crew->begun < crew->given)
        do_next_task(crew);
    pthread_mutex_unlock(&crew->lock);
}

bool pa_crew_wait(pa_crew *crew, long milliseconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long long nanoseconds = deadline.tv_nsec + milliseconds * (NANOSECONDS / 1000LL);
    deadline.tv_sec += (time_t)(nanoseconds / NANOSECONDS);
    deadline.tv_nsec = (long)(nanoseconds % NANOSECONDS);
    bool in_time = true;
    pthread_mutex_lock(&crew->lock);
    while (in_time && crew->thread_count && is_oldest_pending(crew))
        in_time = pthread_cond_timedwait(&crew->task_done, &crew->lock, &deadline) == 0;
    pthread_mutex_unlock(&crew->lock);
    return in_time;
}

void *pa_crew_take(pa_crew *crew) {
    if (crew->taken == crew->given)
        return NULL;
    if (crew->thread_count == 0)
        pa_crew_lend_a_hand(crew);
    pthread_mutex_lock(&crew->lock);
    while (is_oldest_pending(crew))
        pthread_cond_wait(&crew->task_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return task_at(crew, crew->taken++);
}

void pa_crew_free(pa_crew *crew) {
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->task_given);
    for (size_t i = 0; i < crew->thread_count; i++)
        pthread_join(crew->threads[i], NULL);
    for (size_t i = 0; crew->plan.release && i < crew->plan.task_count; i++)
        crew->plan.release(task_at(crew, i), crew->plan.context);
    pthread_cond_destroy(&crew->task_given);
    pthread_cond_destroy(&crew->task_done);
    pthread_mutex_destroy(&crew->lock);
    free_memory(crew);
}
