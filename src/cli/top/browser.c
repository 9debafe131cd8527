#include "cli/top/browser.h"

#include "base/text.h"

enum {
    HEADER_ROWS = 3
};

struct listing {
    const struct pevkit_live_row *rows;
    size_t count;
    size_t chosen;
};

void browser_deinit(struct browser *browser)
{
    screen_deinit(&browser->screen);
    vector_deinit(&browser->path);
}

static struct pevkit_error *list_rows(const struct browser *browser, struct listing *listing)
{
    TRY(pevkit_live_rows(browser->live, browser->path.items, browser->path.count, &listing->rows,
                         &listing->count));
    listing->chosen = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (listing->rows[i].function == browser->chosen.function &&
            listing->rows[i].module == browser->chosen.module)
            listing->chosen = i;
    return NULL;
}

static struct pevkit_error *act(struct browser *browser, int key, size_t page,
                                struct listing *listing)
{
    browser->quit |= key == 'q';
    browser->paused ^= key == 'p' || key == ' ';
    if (key == SCREEN_LEFT && browser->path.count) {
        browser->chosen = browser->path.items[--browser->path.count];
        return list_rows(browser, listing);
    }
    if (listing->count == 0)
        return NULL;
    if (key == SCREEN_RIGHT) {
        TRY(vector_push(&browser->path, listing->rows[listing->chosen]));
        browser->chosen = (struct pevkit_live_row){0};
        return list_rows(browser, listing);
    }
    size_t step = key == SCREEN_PAGE_UP || key == SCREEN_PAGE_DOWN ? page : 1;
    if (key == SCREEN_UP || key == SCREEN_PAGE_UP)
        listing->chosen -= MINIMUM(listing->chosen, step);
    else if (key == SCREEN_DOWN || key == SCREEN_PAGE_DOWN)
        listing->chosen = MINIMUM(listing->chosen + step, listing->count - 1);
    else
        return NULL;
    browser->chosen = listing->rows[listing->chosen];
    return NULL;
}

static void draw_header(const struct browser *browser)
{
    const struct screen *screen = &browser->screen;
    AUTO(buffer) struct buffer line = {0};
    if (browser->status.lost_records)
        buffer_append_format(&line, ", %s lost", text_of_count(browser->status.lost_records).text);
    screen_print(screen, 0, STYLE_BOLD, "pevkit top: %s samples of %s%s%s",
                 text_of_count(browser->status.samples).text, browser->status.event,
                 buffer_text(&line), browser->paused ? " (paused)" : "");
    line.size = 0;
    vector_for_each(step, &browser->path)
        buffer_append_format(&line, "%s%s", line.size ? " <- " : "Callers of ", step->function);
    const struct pevkit_notice *notice;
    for (size_t i = 0; !browser->path.count &&
                       (notice = pevkit_notices_get(pevkit_live_notices(browser->live), i));
         i++)
        buffer_append_format(&line, "%s%s", line.size ? "; " : "", notice->text);
    screen_print(screen, 1, STYLE_PLAIN, "%s", buffer_text(&line));
    screen_print(screen, 2, STYLE_BOLD, "%s", ROW_HEADING);
}

struct pevkit_error *browser_update(struct browser *browser, int key)
{
    const struct screen *screen = &browser->screen;
    int height = screen_begin(screen);
    size_t page = (size_t)MAXIMUM(height - HEADER_ROWS - 1, 1);
    struct listing listing;
    TRY(list_rows(browser, &listing));
    TRY(act(browser, key, page, &listing));
    browser->first_shown = MINIMUM(browser->first_shown, listing.chosen);
    if (listing.chosen >= browser->first_shown + page)
        browser->first_shown = listing.chosen + 1 - page;

    draw_header(browser);
    for (size_t i = browser->first_shown; i < listing.count && i < browser->first_shown + page; i++)
        screen_print(screen, (int)(HEADER_ROWS + i - browser->first_shown),
                     i == listing.chosen ? STYLE_CHOSEN : STYLE_PLAIN, ROW_FORMAT,
                     ROW_FIELDS(&listing.rows[i]));
    if (listing.count == 0)
        screen_print(screen, HEADER_ROWS, STYLE_PLAIN,
                     browser->path.count ? "  No callers." : "  No samples yet.");
    screen_print(screen, height - 1, STYLE_BOLD,
                 "Enter: callers   Left: back   Up, Down: choose   p: pause   q: quit");
    screen_show(screen);
    return NULL;
}
