#include "screen/viewport.h"

#include "screen/screen.h"

enum {
    SIDE_STEP = 16,
};

static size_t less(size_t number, size_t amount)
{
    return number - MIN(number, amount);
}

bool viewport_press(struct viewport *viewport, uint32_t key)
{
    const size_t page = MAX(viewport->height, (size_t)1);
    switch (key) {
    case PRESSED_UP:
    case 'k':
        viewport->chosen = less(viewport->chosen, 1);
        return true;
    case PRESSED_DOWN:
    case 'j':
        viewport->chosen++;
        return true;
    case PRESSED_PAGE_UP:
        viewport->chosen = less(viewport->chosen, page);
        viewport->top = less(viewport->top, page);
        return true;
    case PRESSED_PAGE_DOWN:
    case ' ':
        viewport->chosen += page;
        viewport->top += page;
        return true;
    case PRESSED_HOME:
    case 'g':
        viewport->chosen = 0;
        return true;
    case PRESSED_END:
    case 'G':
        viewport->chosen = SIZE_MAX / 2;
        return true;
    case '<':
        viewport->left = less(viewport->left, SIDE_STEP);
        return true;
    case '>':
        viewport->left += SIDE_STEP;
        return true;
    default:
        return false;
    }
}

void viewport_fit(struct viewport *viewport, size_t count, size_t height)
{
    viewport->height = height;
    viewport->chosen = MIN(viewport->chosen, less(count, 1));
    viewport->top = MIN(MIN(viewport->top, less(count, height)), viewport->chosen);
    viewport->top = MAX(viewport->top, less(viewport->chosen + 1, MAX(height, (size_t)1)));
}
