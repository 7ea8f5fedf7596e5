"""`report --tui` on a pseudo-terminal."""
import signal

from support import harness
from support.harness import UNSPOOL, need, unspool
from support.perfdata import Event
from support.staged import PID, Stage, inlining_program
from support.terminal import DOWN, LEFT, RIGHT, Terminal


class Browser(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        fillers = [f"filler_{number:02}" for number in range(50)]
        faults = Event(name="page-faults", config=2, id=2)
        names = ["main", "parse", "walk", "copy", "複写\033[2J", "read_[k]", *fillers]
        stage = Stage(cls.folder, names, Event(), faults)
        stage.data.fork(PID, PID, tid=101)
        stage.sample("main", "parse", "copy", period=400)
        stage.sample("main", "walk", "copy", period=200, tid=101)
        stage.sample("main", "parse", "read_[k]", period=250)
        stage.sample("main", "複写\033[2J", period=100)
        for name in fillers:
            stage.sample("main", name)
        stage.sample("main", "walk", event=faults)
        cls.arguments = stage.write()

    def browse(self, *options, **variables):
        terminal = Terminal(self, UNSPOOL, "report", "--tui", *self.arguments, *options, **variables)
        terminal.expect(r"^\+ +60.00% +60.00% .* copy <\n(.*\n)*q quit")
        return terminal

    def test_graphs_open_and_close(self):
        terminal = self.browse()
        terminal.press("\n", r"^-.* copy <\n +├─ +40.00% \+ parse\n +└─ +20.00% \+ walk\n\+.* read")
        terminal.press(DOWN + RIGHT, r"- parse <\n +│ +main\n +│ +_start\n +└─")
        terminal.press("jj" + LEFT + LEFT, r"\+ parse <\n +└─")
        terminal.press("f\n", r"^ +65.00% +0.00% .* parse <\n(.*\n)*It has no samples of its own")
        terminal.press("\t\n", r"^- +65.00% .* parse <\n +├─ +40.00% +copy\n +└─ +25.00% +read")
        terminal.press("c", r"parse <\n +65.00% +main\n +_start")
        terminal.press("-\tg+", r"copy <\n.*- parse\n.*main\n.*_start\n.*- walk\n.*main")
        terminal.press("q")
        self.assertEqual((terminal.finish(), terminal.is_restored()), (0, True))

    def test_rows_are_narrowed(self):
        terminal = self.browse()
        terminal.press("/WALx\x7f\n", r"Only stacks with 'WAL'\n.*\n.* 20.00% .* copy", without="parse")
        terminal.press("/\nK", r"80.00% .* copy", without="read")
        terminal.press("Kt", r"40.00% +100:app .* copy <\n.*\n.*20.00% +101:app .* copy")
        terminal.press("jjt", r"Only thread 101\n.*\n.*100.00% +101:app .* copy", without="100:app")
        terminal.press("\033", r"60.00% +app .* copy")
        terminal.press("e", r"page-faults(.*\n)*.*100.00% .* walk")
        terminal.press("?", "^Enter +open or close")

    def test_any_size_and_locale(self):
        terminal = self.browse(LC_ALL="C")
        terminal.press("\n", r"\|- +40.00% \+ parse")
        self.assertTrue(terminal.shown.isascii())
        terminal.resize(1, 1)
        terminal.press("G?qg")
        terminal.resize(70, 6)
        terminal.expect(r"\A +Children.*\n.* copy <\n(.*\n){3}q quit")
        terminal.press("G", r"walk <\nq quit")
        terminal.press(">", r"\A.{0,8}Command")
        self.browse().expect(r"複写\\x1b\[2J")

    def test_a_function_leads_to_its_source_and_instructions(self):
        need("objdump")
        terminal = Terminal(self, UNSPOOL, "report", "--tui", *inlining_program(self.scratch()))
        terminal.expect(r"inner \(inlined\) <")
        terminal.press("a", r"100.00% +100.00% +2 +__asm__.* <")
        terminal.press("n", r"100.00% +100.00% +\w+: +nop <")
        terminal.press("q", r"inner \(inlined\) <")

    def test_without_a_disassembler_it_says_so(self):
        terminal = self.browse("--objdump", "/no/such/objdump")
        terminal.press("a", "/no/such/objdump")

    def test_every_end_restores_the_terminal(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1:
            with self.subTest(number):
                terminal = self.browse()
                self.assertFalse(terminal.is_restored())
                terminal.process.send_signal(number)
                self.assertEqual(terminal.finish(), 0 if number == signal.SIGINT else -number)
                self.assertTrue(terminal.is_restored())

    def test_where_it_cannot_draw_it_prints(self):
        printed = unspool("report", *self.arguments).stdout
        self.assertEqual(unspool("report", "--tui", *self.arguments).stdout, printed)
        terminal = Terminal(self, UNSPOOL, "report", "--tui", "-S", "copy", *self.arguments, TERM="dumb")
        self.assertEqual(terminal.finish(), 0)
        terminal.expect(r"60.00% .* copy\n(.*\n)*.*no --tui: TERM=dumb")


if __name__ == "__main__":
    harness.main()
