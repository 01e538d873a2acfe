#include "common/textfile/lines.h"

#include <string.h>

#include "common/base/file.h"
#include "common/textfile/encoding.h"
#include "common/textfile/spaces.h"

int lines_read(const char *path, size_t bytes_max, struct strings *lines, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (file_read(path, bytes_max, &text, err) < 0)
        return -1;
    if (encoding_decode(&text, err) < 0)
        return FAIL_WRAP(err, "%s", file_title(path));
    for (const char *line = text.data; *line; line = text_next_line(line))
        strings_add_take(lines, spaces_trim(line, strcspn(line, "\n")));
    return 0;
}
