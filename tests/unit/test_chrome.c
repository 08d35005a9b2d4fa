/* What the Chrome reader stores for other views to show. */
#include "unit.h"

#include "analysis/load.h"
#include "model/profile.h"

#define MEMORY(thread, time, type, index, address, bytes)                                          \
    "{'ph':'i','name':'[memory]','pid':1,'tid':" #thread ",'ts':" #time ",'args':{'Device "        \
    "Type':" #type ",'Device Id':" #index ",'Addr':" #address ",'Bytes':" #bytes "}},"

/* Takes JSON with single quotes. */
static pa_profile *load(const char *text) {
    char *json = strdup(text);
    require(json);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    pa_error err;
    pa_profile *profile = pa_load_memory(json, strlen(json), "trace", NULL, &err);
    free(json);
    require(profile);
    return profile;
}

static void only_allocations_that_are_never_freed_are_kept(void **state) {
    (void)state;
    /* clang-format off */
    pa_profile *profile = load("["
        MEMORY(2, 5, 0, -1, 64, -8) /* freed by another thread, which is written first */
        MEMORY(1, 1, 0, -1, 64, 8)
        MEMORY(1, 2, 0, -1, 128, -16) /* allocated before the trace began */
        MEMORY(1, 3, 1, 1, 64, 512)
        MEMORY(1, 6, 0, -1, 64, 24)
        "{}]");
    /* clang-format on */
    assert_true(profile->evidence & PA_HAS_ALLOCATIONS);
    assert_false(profile->evidence & PA_HAS_DEVICES);
    require(profile->spans.events.count == 2);
    const pa_event *leaks = profile->spans.events.items;
    const pa_track *tracks = profile->tracks.items;
    assert_int_equal(leaks[0].kind, PA_EVENT_LEAK);
    assert_close(leaks[0].bytes, 24.0);
    assert_int_equal(leaks[0].host_time, 6000);
    assert_string_equal(tracks[leaks[0].track].device, "cpu");
    assert_string_equal(tracks[leaks[0].host_track].thread_id, "1");
    assert_close(leaks[1].bytes, 512.0);
    assert_string_equal(tracks[leaks[1].track].device, "1");
    pa_profile_free(profile);
}

static void a_trace_without_leaks_still_has_allocations(void **state) {
    (void)state;
    pa_profile *profile = load("[" MEMORY(1, 1, 0, -1, 64, 8) MEMORY(1, 1, 0, -1, 64, -8) "{}]");
    assert_true(profile->evidence & PA_HAS_ALLOCATIONS);
    assert_int_equal(profile->spans.events.count, 0);
    pa_profile_free(profile);
}

static void roles_streams_and_clocks_are_recorded(void **state) {
    (void)state;
    pa_profile *profile = load(
        "{'traceEvents':["
        "{'ph':'X','cat':'user_annotation','name':'step','ts':2,'dur':9},"
        "{'ph':'X','cat':'cpu_op','name':'aten::to','ts':3,'dur':7},"
        "{'ph':'X','cat':'cuda_driver','name':'cuCopy','ts':4,'dur':1,'args':{'correlation':5}},"
        "{'ph':'X','cat':'gpu_memcpy','name':'Memcpy','pid':3,'tid':7,'ts':8,'dur':2,"
        "'args':{'device':3,'correlation':5,'bytes':4096}},"
        "{'ph':'B','name':'open','tid':9,'ts':1}"
        "],'distributedInfo':{'rank':2},'baseTimeNanoseconds':1700000000000000000}");
    require(profile->spans.events.count == 1 && profile->spans.pieces.count == 4);
    const pa_role roles[] = {PA_ROLE_BLOCK, PA_ROLE_OPERATOR, PA_ROLE_RUNTIME, PA_ROLE_CODE};
    for (size_t i = 0; i < PA_COUNT_OF(roles); i++)
        assert_int_equal(profile->functions.items[profile->spans.pieces.items[i].function].role,
                         roles[i]);
    pa_event copy = profile->spans.events.items[0];
    assert_int_equal(copy.kind, PA_EVENT_COPY);
    assert_close(copy.bytes, 4096.0);
    assert_int_equal(copy.host_time, 4000);
    assert_string_equal(profile->tracks.items[copy.track].device, "3");
    assert_string_equal(profile->tracks.items[copy.track].thread_id, "7");
    assert_string_equal(profile->tracks.items[copy.host_track].rank, "2");
    assert_int_equal(profile->spans.instances.items[2], 0);
    assert_int_equal(profile->spans.instances.items[3], PA_INSTANCE_OPEN);
    assert_int_equal(profile->start, 1000);
    assert_int_equal(profile->wall_start, 1700000000000001000);
    pa_profile_free(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_allocations_that_are_never_freed_are_kept),
        cmocka_unit_test(a_trace_without_leaks_still_has_allocations),
        cmocka_unit_test(roles_streams_and_clocks_are_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
