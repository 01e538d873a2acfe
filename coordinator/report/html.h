/* The report as one HTML file: its content as JSON, and the script and style that show it. */
#pragma once

#include "coordinator/campaign/snapshot.h"

/* Appends the page for what content_read() gave. */
void html_write(const struct campaign *campaign, const json_t *content, struct buffer *records);

/* Appends one to `records`, which html_write() then turns into the whole page. */
void html_add_record(const json_t *record, struct buffer *records);
