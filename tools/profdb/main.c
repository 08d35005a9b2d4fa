/* profdb: a history of profiles in an SQLite database. */
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "profdb/commands.h"

static const struct {
    pa_about about;
    command_fn *run;
} commands[] = {
    {{"add", "store each file as a run of a commit"}, run_add},
    {{"list", "show the runs"}, run_list},
    {{"history", "show what a function, block, kernel or series cost at each commit"}, run_history},
    {{"changes", "find the commits at which costs stepped or drifted"}, run_changes},
    {{"sql", "put a query to the documented views"}, run_sql},
    {{"export", "write a stored run as a trace.bin, for the other tools"}, run_export},
    {{"prune", "remove runs"}, run_prune},
};

static const pa_about *command_about(size_t index) {
    return index < COUNT_OF(commands) ? &commands[index].about : NULL;
}

size_t parse_operands(const command *self, int argc, char **argv, size_t least, size_t most) {
    command complete = *self;
    complete.lists = self->lists ? self->lists : (const help_list[]){{0}};
    size_t count = parse_command_line(&complete, argc, argv);
    if (count < least || count > most)
        tool_fail("too %s arguments; usage: %s %s", count < least ? "few" : "many", tool_name(),
                  self->usage);
    return count;
}

bool parse_date(const char *given, date *parsed) {
    /* SQLite would take a bare number for a Julian day, and the 31st of any month. */
    static const char sql[] =
        "SELECT CASE WHEN ?1 GLOB '@[0-9]*' THEN strftime(?2, substr(?1, 2), 'unixepoch')"
        " WHEN date(substr(?1, 1, 10), '+0 days') = substr(?1, 1, 10)"
        " THEN strftime(?2, ?1, CASE WHEN ?1 GLOB '*[Zz]' OR substr(?1, 11) GLOB '*[+-]*'"
        "  THEN '+0 days' ELSE 'utc' END) END";
    sqlite3 *calendar;
    sqlite3_stmt *statement = NULL;
    if (sqlite3_open(":memory:", &calendar) != SQLITE_OK ||
        sqlite3_prepare_v2(calendar, sql, -1, &statement, NULL) != SQLITE_OK)
        tool_check_memory(NULL);
    sqlite3_bind_text(statement, 1, given, -1, NULL);
    sqlite3_bind_text(statement, 2, "%Y-%m-%dT%H:%M:%SZ", -1, NULL);
    const char *utc = sqlite3_step(statement) == SQLITE_ROW
                          ? (const char *)sqlite3_column_text(statement, 0)
                          : NULL;
    bool is_valid = utc && strlen(utc) + 1 == sizeof parsed->text;
    if (is_valid)
        memcpy(parsed->text, utc, sizeof parsed->text);
    sqlite3_finalize(statement);
    sqlite3_close(calendar);
    return is_valid;
}

void set_date(const option *given, const char *value, void *target) {
    if (!parse_date(value, target))
        tool_fail("--%s: expected a date like 2025-03-01, 2025-03-01T14:30:00+01:00 or "
                  "@1740835800, found '%s'",
                  given->name, value);
}

static const char examples[] =
    "  profdb add perf.db run-*.prof             store runs of the checked-out commit\n"
    "  profdb history perf.db load_user          its cost at each commit\n"
    "  profdb changes perf.db                    where costs stepped or drifted\n"
    "  profdb sql perf.db 'SELECT * FROM runs'   anything else\n"
    "  profdb changes --help                     a command's options\n";

int main(int argc, char **argv) {
    tool_start("profdb");
    for (int at = 1; at < argc; at++) {
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            if (strcmp(argv[at], commands[i].about.name) != 0)
                continue;
            memmove((void *)(argv + at), (void *)(argv + at + 1),
                    (size_t)(argc - at) * sizeof *argv);
            return commands[i].run(argc - 1, argv);
        }
        if (argv[1][0] != '-') /* only options may come before the command */
            break;
    }
    text names = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        text_printf(&names, "%s%s", i ? ", " : "", commands[i].about.name);
    if (argc > 1 && argv[1][0] != '-')
        tool_fail("unknown command '%s'; choose from: %s", argv[1], text_of(&names));
    text_free(&names);
    const command self = {
        .usage = "COMMAND DB [OPTION]... [ARGUMENT]...",
        .purpose = "Keeps a history of profiles in an SQLite database, and finds the commits at "
                   "which costs changed. profdiff --base-db and profplot read the same file.",
        .groups = (const option_group[]){{0}},
        .lists = (const help_list[]){{"Commands", command_about, "COMMAND"}, {0}},
        .examples = examples,
        .statuses = "0; 1 if changes finds a recent rise; or 2 after any trouble"};
    parse_command_line(&self, argc, argv);
    tool_fail("no command; see %s --help", tool_name());
}
