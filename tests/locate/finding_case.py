"""What the tests of finding files share: a library in several forms, and a recording of it."""
from support import harness
from support.scene import build, doctor, leaves, objcopy, put, record

PATH = "/opt/unspool-test/lib/libwork.so"


class Case(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.full = build(cls.folder / "full.so")
        cls.other = build(cls.folder / "other.so", "impostor")
        cls.stripped = objcopy(cls.full.path, cls.folder / "stripped.so", "--strip-all")
        cls.debug = objcopy(cls.full.path, cls.folder / "work.debug", "--only-keep-debug")
        cls.data = record(cls.folder / "perf.data", cls.full, PATH)
        cls.entry = f".build-id/{cls.full.build_id[:2]}/{cls.full.build_id[2:]}"

    def setUp(self):
        self.root = self.scratch()

    def sysroot(self, file, path=PATH):
        put(file, f"{self.root}{path}")
        return "--sysroot", self.root

    def assert_named(self, *arguments, **options):
        self.assertEqual(leaves(*arguments, **options), ["hidden"])

    def assert_unnamed(self, *arguments, **options):
        self.assertRegex("".join(leaves(*arguments, **options)), r"^\[.*\+0x\w+\]$")

    def state(self, *arguments):
        binary = doctor(*arguments)["binaries"][0]
        return binary["state"], {
            attempt["result"] for attempt in binary["looked"] if attempt["for"] == "code"
        }

    def perf_cache(self, folder):
        put(self.full.path, f"{folder}{PATH}/{self.full.build_id}/elf")
        (folder / self.entry).parent.mkdir(parents=True)
        (folder / self.entry).symlink_to(f"../..{PATH}/{self.full.build_id}")
        return folder
