/* Functions that an optimizer clones, splits or renames. */
#define APART __attribute__((noinline))

struct pair {
    long first, second;
};

extern void fail(long) __attribute__((cold));
extern volatile long sink;

APART static long by_field(const struct pair *pair)
{
    return pair->first * sink;
}

APART static long by_constant(long value, long step)
{
    for (long i = 0; i < step; i++)
        sink += value;
    return sink;
}

long with_rare_path(long value);
long entry(const struct pair *pair);

APART long with_rare_path(long value)
{
    if (value == sink) {
        fail(value);
        fail(sink);
    }
    return value + sink;
}

long entry(const struct pair *pair)
{
    return by_field(pair) + by_constant(pair->second, 77) + with_rare_path(pair->second);
}
