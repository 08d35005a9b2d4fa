#include "profdb/date.h"

#include <sqlite3.h>
#include <string.h>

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
