// Spends its time in a compiled loop.
class Spin {
    static int HotLeaf(int seed) {
        for (int i = 0; i < 2000; i++) {
            seed = (seed ^ seed >> 3) * 31 + i;
        }
        return seed;
    }

    static void Main() {
        for (int round = 0; round < 40000; round++) {
            HotLeaf(round);
        }
    }
}
