#include "base/notices.h"

#include "base/text.h"

void pevkit_notices_deinit(struct pevkit_notices *notices)
{
    vector_for_each(notice, &notices->list)
        free((char *)notice->text);
    vector_deinit(&notices->list);
}

struct pevkit_error *notices_add(struct pevkit_notices *notices, enum pevkit_notice_kind kind,
                                 const char *format, ...)
{
    AUTO_FREE char *text = TEXT_FORMAT_ARGUMENTS(format);
    TRY_ALLOC(text);
    vector_for_each(notice, &notices->list)
        if (text_equal(notice->text, text))
            return NULL;
    TRY(vector_reserve(&notices->list, notices->list.count + 1));
    return vector_push(&notices->list, (struct pevkit_notice){.kind = kind, .text = TAKE(text)});
}

struct pevkit_error *notices_add_all(struct pevkit_notices *notices,
                                     const struct pevkit_notices *others)
{
    vector_for_each(notice, &others->list)
        TRY(notices_add(notices, notice->kind, "%s", notice->text));
    return NULL;
}

const struct pevkit_notice *pevkit_notices_get(const struct pevkit_notices *notices, size_t index)
{
    return index < notices->list.count ? &notices->list.items[index] : NULL;
}
