"""Made-up recordings with waits."""
from support import perfdata
from support.perfdata import FLAG_ID_ALL, FLAG_SWITCHES, USER, Event, Recording

MS = 1_000_000
THROTTLE, UNTHROTTLE = 5, 6
START = 5000 * MS
SLEEP, LOCK, WORK = 0x1100, 0x1200, 0x1300


class Story:
    """A recording as `record --off-cpu` makes it. Times are in milliseconds from its start."""

    def __init__(self, clock_flags=(), switch_event=None, **options):
        self.clock = Event(period=MS, flags=(FLAG_ID_ALL, FLAG_SWITCHES, *clock_flags))
        self.leaving = switch_event or Event(name="context-switches", config=3)
        self.looks = Event(name="blocked-threads", config=9)
        self.data = Recording(self.clock, self.leaving, self.looks, **options)
        for pid in (7, 8):
            self.data.comm(pid, "app" if pid == 7 else "other", time=0)
            self.data.mmap(pid, 0x1000, 0x1000, "/bin/app", time=0)

    @staticmethod
    def at(time):
        return START + round(time * MS)

    def switch(self, time, state, where=None, pid=7, period=1, **options):
        if where:
            self.data.sample(pid, where, time=self.at(time), event=self.leaving, period=period)
        self.data.switch(pid, state, time=self.at(time), **options)

    def wait(self, start, end, where=None, state="blocked", pid=7, period=1, **options):
        self.switch(start, state, where, pid, period, **options)
        self.switch(end, "running", pid=pid, **options)

    def sample(self, time, where=WORK, pid=7):
        self.data.sample(pid, where, time=self.at(time), period=MS)

    def look(self, time, where, pid=7):
        self.data.sample(pid, where, time=self.at(time), event=self.looks, chain=[USER, where])

    def lose(self, time, cpu=0):
        self.data.timed(perfdata.LOST, self.data.words([self.clock.id, 9]), 7, time=self.at(time), cpu=cpu)

    def mark(self, kind, time, by_overflow=False):
        self.data.timed(kind, self.data.words([self.at(time), 0, int(by_overflow)]), -1, time=self.at(time))

    def find_runnable(self, time, pid=7, is_starved=False):
        self.data.timed(
            UNTHROTTLE, self.data.words([self.at(time), 0, 2 + is_starved]), pid, time=self.at(time)
        )

    def end(self, time):
        self.mark(THROTTLE, time)


def simple_story(**options):
    story = Story(**options)
    story.switch(0, "running")
    story.sample(1)
    story.wait(2, 32, SLEEP)
    story.sample(33)
    story.wait(34, 39, WORK, "preempted")
    story.wait(40, 140, LOCK)
    story.data.exit(7, time=story.at(141))
    story.end(500)
    return story
