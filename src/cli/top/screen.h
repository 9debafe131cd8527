/* The full-screen terminal, through ncurses, which is loaded on first use. */
#pragma once

#include "base/error.h"

/* Beside these, a key is its character. */
enum screen_key {
    SCREEN_NO_KEY = -1,
    SCREEN_UP = 256,
    SCREEN_DOWN,
    SCREEN_LEFT,
    SCREEN_RIGHT,
    SCREEN_PAGE_UP,
    SCREEN_PAGE_DOWN,
    SCREEN_OTHER, /* a resize among them */
};

enum screen_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_CHOSEN,
};

/* All zeros is closed. */
struct screen {
    void *terminal;
    void *window;
};

/* Draws on stdout. `keyboard` is borrowed. */
MUST_USE struct pevkit_error *screen_init(struct screen *screen, FILE *keyboard);
/* Gives the terminal back as it was. */
void screen_deinit(struct screen *screen);
DEFINE_AUTO_VALUE(screen)

/* Never waits. */
int screen_key(const struct screen *screen);

/* Starts a picture, and returns its number of rows. */
int screen_begin(const struct screen *screen);
/* The text is escaped, and cut to the width. */
PRINTF_LIKE(4)
void screen_print(const struct screen *screen, int row, enum screen_style style, const char *format,
                  ...);
void screen_show(const struct screen *screen);
