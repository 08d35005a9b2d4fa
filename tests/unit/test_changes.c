#include "analysis/changes.h"
#include "unit.h"

enum {
    MOST_RUNS = 40,
    ITEMS = 4
};

static void a_step_has_its_commit_and_levels(void **state) {
    (void)state;
    const uint32_t commits[] = {0, 1, 1, 2, 3, 4};
    const double costs[] = {10, 10, 10, 10, 15, NAN};
    const double totals[] = {100, 100, 100, 100, 100, 100};
    pa_history history = {.size = sizeof history,
                          .run_count = 6,
                          .item_count = 1,
                          .commit_of_run = commits,
                          .totals = totals,
                          .costs = costs};
    pa_error err;
    pa_changes *changes = pa_find_changes(&history, &err);
    const pa_change *step = pa_changes_at(changes, 0);
    require(step);
    assert_true(step->item == 0 && step->first == 3 && step->last == 3 && step->is_recent_rise);
    assert_true(step->before == 10 && step->after == 15 && step->share == 0.05);
    assert_null(pa_changes_at(changes, 1));
    assert_true(pa_changes_level(changes, 0, 4) == 15);
    assert_true(isnan(pa_changes_level(changes, 0, 5)) && isnan(pa_changes_slowness(changes, 0)));
    pa_changes_free(changes);

    history.commit_of_run = (const uint32_t[]){0, 1, 3, 3, 3, 3};
    assert_null(pa_find_changes(&history, &err));
    assert_int_equal(err.code, PA_ERR_USAGE);
    assert_null(pa_find_changes(NULL, &err));
}

static void any_figures_give_changes_within_the_history(void **state) {
    (void)state;
    static const double odd[] = {0, 1, 1.1, 2, 50, -3, NAN, INFINITY, 1e-300, 1e300};
    uint64_t seed = 1;
    size_t found = 0;
    for (int round = 0; round < 3000; round++) {
        size_t runs = 1 + random_below(&seed, MOST_RUNS);
        uint32_t kinds = 2 + random_below(&seed, 9);
        uint32_t commits[MOST_RUNS] = {0};
        double figures[(2 * ITEMS + 1) * MOST_RUNS] = {1};
        for (size_t run = 1; run < runs; run++)
            commits[run] = commits[run - 1] + (random_below(&seed, 4) != 0);
        for (size_t at = 1; at < (2 * ITEMS + 1) * runs; at++)
            figures[at] =
                random_below(&seed, 5) ? figures[at - 1] : odd[random_below(&seed, kinds)];
        pa_history history = {.size = sizeof history,
                              .flags = round % 2 ? PA_HISTORY_TIMED : 0,
                              .run_count = runs,
                              .item_count = ITEMS,
                              .commit_of_run = commits,
                              .totals = figures,
                              .costs = figures + runs,
                              .calls = figures + (ITEMS + 1) * runs};
        pa_error err;
        pa_changes *changes = pa_find_changes(&history, &err);
        assert_non_null(changes);
        const pa_change *change;
        for (size_t i = 0; (change = pa_changes_at(changes, i)); i++, found++) {
            assert_in_range(change->first, 1, change->last);
            assert_true(change->last <= commits[runs - 1] && change->before != change->after);
        }
        pa_changes_free(changes);
    }
    assert_true(found > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_has_its_commit_and_levels),
        cmocka_unit_test(any_figures_give_changes_within_the_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
