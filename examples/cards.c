/* Shuffles a deck of cards again and again, sorts each hand, and counts the pairs in it.
 *
 * next_random(), swap() and rank() are leaves that build no frame, so the kernel's walk of the frame pointers
 * skips whoever called them. swap() has two callers: only the link register tells which one it was.
 *
 * The program is for arm64 and needs no C library, so its recording resolves with no other file. */
enum {
    DECK_SIZE = 52,
    HAND_SIZE = 13,
    SUITS = 4,
    GAMES = 20000,
};

static unsigned next_random(unsigned *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

static void swap(int *a, int *b)
{
    const int first = *a;
    *a = *b;
    *b = first;
}

static int rank(int card)
{
    return card / SUITS;
}

static void shuffle(int *deck, unsigned *state)
{
    for (unsigned left = DECK_SIZE; left > 1; left--)
        swap(&deck[left - 1], &deck[next_random(state) % left]);
}

static void sort_hand(int *hand)
{
    for (int i = 1; i < HAND_SIZE; i++)
        for (int j = i; j > 0 && hand[j - 1] > hand[j]; j--)
            swap(&hand[j - 1], &hand[j]);
}

static int count_pairs(const int *hand)
{
    int pairs = 0;
    for (int i = 1; i < HAND_SIZE; i++)
        pairs += rank(hand[i - 1]) == rank(hand[i]);
    return pairs;
}

static int play(int *deck, unsigned *state)
{
    shuffle(deck, state);
    int pairs = 0;
    for (int *hand = deck; hand < deck + DECK_SIZE; hand += HAND_SIZE) {
        sort_hand(hand);
        pairs += count_pairs(hand);
    }
    return pairs;
}

int main(void)
{
    int deck[DECK_SIZE];
    for (int card = 0; card < DECK_SIZE; card++)
        deck[card] = card;
    unsigned state = 1;
    int pairs = 0;
    for (int game = 0; game < GAMES; game++)
        pairs += play(deck, &state);
    return pairs > 0 ? 0 : 1;
}
