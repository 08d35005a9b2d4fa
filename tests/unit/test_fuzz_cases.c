/* Replays what fuzzing once found. Most of it does harm only where a sanitizer can see it. */
#include "cases.h"
#include "trial.h"

static void replay(const char *path, pa_slice file, const char *format) {
    print_message("%s\n", path);
    bool loaded = try_all_steps(file, format);
    if (strstr(path, "/sound-"))
        assert_true(loaded);
}

static void every_case_gives_a_result_or_a_true_cause(void **state) {
    (void)state;
    for (size_t i = 0; pa_input_format(i); i++)
        if (!visit_cases(pa_input_format(i)->name, "*", replay))
            fail_msg("no case for the format %s", pa_input_format(i)->name);
    assert_true(visit_cases("any", "*", replay));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_gives_a_result_or_a_true_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
