#pragma once

#include "common/base/buffer.h"

/* Appends the text of an HTML page, with a line for each block. Scripts and styles are left out,
 * and folded parts are not. A page that lacks its end is refused. */
MUST_CHECK int html_to_text(const char *html, struct buffer *text, struct error *err);
