/* The text of trace events. Times count from the profile's start, because viewers read them as
 * doubles. */
#ifndef PA_FORMATS_CHROME_PRINTER_H
#define PA_FORMATS_CHROME_PRINTER_H

#include "base/buffer.h"
#include "chrome/rows.h"
#include "writer.h"

typedef struct pa_chrome_printer {
    pa_writing *writing;
    const pa_profile *profile;
    pa_output *out;
    const pa_chrome_row *rows;
    uint8_t *named;   /* by row */
    const char *rank; /* if all tracks have the same */
    pa_buffer text;
    bool has_event, has_argument;
} pa_chrome_printer;

/* These write what stands before the events and after them. The second follows only success. */
bool pa_chrome_start_printing(pa_chrome_printer *p, pa_writing *writing);
void pa_chrome_end_printing(pa_chrome_printer *p);

/* Names a track when it is first used, since selection leaves unused ones behind. */
bool pa_chrome_open_event(pa_chrome_printer *p, const char *phase, const char *name, uint32_t row,
                          int64_t time);
void pa_chrome_put_time(const pa_chrome_printer *p, const char *key, int64_t nanoseconds);

/* These write arguments, which come last in an event. NULL text writes none. */
void pa_chrome_put_function(pa_chrome_printer *p, const pa_function *function,
                            const char *category);
void pa_chrome_put_text_argument(pa_chrome_printer *p, const char *key, const char *text);
void pa_chrome_put_id_argument(pa_chrome_printer *p, const char *key, const char *id);
void pa_chrome_put_number_argument(pa_chrome_printer *p, const char *key, double value);

void pa_chrome_close_event(pa_chrome_printer *p);

#endif
