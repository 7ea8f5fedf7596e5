static inline __attribute__((always_inline)) int square(int x)
{
    return x * x;
}

static inline __attribute__((always_inline)) int step(int x)
{
    return square(x + 3) >> 2;
}
