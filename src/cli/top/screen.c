#include "cli/top/screen.h"

#include "base/lazy_library.h"
#include "base/text.h"
#include <locale.h>

#define NCURSES_NOMACROS
#include <curses.h>

/* clang-format off */
#define NCURSES_FUNCTIONS(X) \
    X(cbreak) X(curs_set) X(delscreen) X(endwin) X(getmaxx) X(getmaxy) X(keypad) X(newterm) \
    X(newwin) X(nodelay) X(noecho) X(set_escdelay) X(waddstr) X(wattrset) X(wclrtobot) X(wgetch) \
    X(wmove) X(wrefresh)
/* clang-format on */

DECLARE_LAZY_LIBRARY(ncurses, NCURSES_FUNCTIONS)
DEFINE_LAZY_LIBRARY(ncurses, NCURSES_FUNCTIONS, "libncursesw.so.6")

struct pevkit_error *screen_init(struct screen *screen, FILE *keyboard)
{
    TRY(ncurses_load());
    setlocale(LC_CTYPE, "");
    screen->terminal = ncurses.newterm(NULL, stdout, keyboard);
    if (!screen->terminal)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "this terminal's type is unknown"),
            "Set TERM, or use --stdio.");
    TRY_ALLOC(screen->window = ncurses.newwin(0, 0, 0, 0));
    ncurses.cbreak();
    ncurses.noecho();
    ncurses.curs_set(0);
    ncurses.set_escdelay(50);
    ncurses.keypad(screen->window, true);
    ncurses.nodelay(screen->window, true);
    return NULL;
}

void screen_deinit(struct screen *screen)
{
    if (!screen->terminal)
        return;
    ncurses.endwin();
    ncurses.delscreen(TAKE(screen->terminal));
}

int screen_key(const struct screen *screen)
{
    static const int meanings[][2] = {
        {ERR, SCREEN_NO_KEY},         {KEY_UP, SCREEN_UP},          {'k', SCREEN_UP},
        {KEY_DOWN, SCREEN_DOWN},      {'j', SCREEN_DOWN},           {KEY_LEFT, SCREEN_LEFT},
        {'\033', SCREEN_LEFT},        {KEY_BACKSPACE, SCREEN_LEFT}, {KEY_RIGHT, SCREEN_RIGHT},
        {'\n', SCREEN_RIGHT},         {KEY_ENTER, SCREEN_RIGHT},    {KEY_PPAGE, SCREEN_PAGE_UP},
        {KEY_NPAGE, SCREEN_PAGE_DOWN}};
    int key = ncurses.wgetch(screen->window);
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i][0] == key)
            return meanings[i][1];
    return key < SCREEN_UP ? key : SCREEN_OTHER;
}

int screen_begin(const struct screen *screen)
{
    ncurses.wmove(screen->window, 0, 0);
    ncurses.wclrtobot(screen->window);
    return ncurses.getmaxy(screen->window);
}

void screen_print(const struct screen *screen, int row, enum screen_style style, const char *format,
                  ...)
{
    static const attr_t attributes[] = {
        [STYLE_PLAIN] = A_NORMAL, [STYLE_BOLD] = A_BOLD, [STYLE_CHOSEN] = A_REVERSE};
    AUTO_FREE char *text = TEXT_FORMAT_ARGUMENTS(format);
    AUTO_FREE char *fitted = NULL;
    size_t size;
    FILE *stream = text ? open_memstream(&fitted, &size) : NULL;
    if (!stream)
        return;
    text_print_column(stream, text, (size_t)ncurses.getmaxx(screen->window));
    fclose(stream);
    ncurses.wattrset(screen->window, (int)attributes[style]);
    if (ncurses.wmove(screen->window, row, 0) != ERR)
        ncurses.waddstr(screen->window, fitted);
}

void screen_show(const struct screen *screen)
{
    ncurses.wrefresh(screen->window);
}
