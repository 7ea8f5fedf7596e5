long callback(long x);

long c_spin(long x);
long c_caller(long x);

__attribute__((noinline)) long c_spin(long x)
{
    for (volatile int i = 0; i < 10000; i++)
        x ^= i;
    return x;
}

long c_caller(long x)
{
    return callback(c_spin(x)) + 1;
}
