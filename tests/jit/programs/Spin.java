/** Spends its time in compiled code, three calls deep. The test turns inlining off. */
public class Spin {
    static int hotLeaf(int seed) {
        for (int i = 0; i < 200; i++) {
            seed = (seed ^ seed >>> 3) * 31 + i;
        }
        return seed;
    }

    static int middle(int seed) {
        return hotLeaf(seed) ^ hotLeaf(seed + 1);
    }

    static int outer(int rounds) {
        int total = 0;
        for (int i = 0; i < rounds; i++) {
            total ^= middle(i);
        }
        return total;
    }

    public static void main(String[] arguments) {
        int total = 0;
        for (int i = 0; i < 1500; i++) {
            total += outer(1000);
        }
        System.out.println(total);
    }
}
