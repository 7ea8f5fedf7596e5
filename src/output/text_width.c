#include "output/text_width.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

uint32_t text_take_character(const char **text)
{
    const uint8_t first = (uint8_t) * (*text)++;
    if (first < 0x80)
        return first;
    uint32_t character = first & (first < 0xe0 ? 0x1fU : first < 0xf0 ? 0x0fU : 0x07U);
    while ((**text & 0xc0) == 0x80)
        character = character << 6 | ((uint8_t) * (*text)++ & 0x3fU);
    return character;
}

size_t character_width(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (character < 0x80)
        return 1;
    pthread_once(&once, load_unicode);
    const locale_t earlier = uselocale(unicode);
    const int width = wcwidth((wchar_t)character);
    uselocale(earlier);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_fit(const char *text, size_t room, size_t *width)
{
    const char *end = text;
    size_t taken = 0;
    for (const char *next = text; *next; end = next) {
        const size_t more = character_width(text_take_character(&next));
        if (more > room - taken)
            break;
        taken += more;
    }
    *width = taken;
    return (size_t)(end - text);
}
