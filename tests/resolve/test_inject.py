"""What inject does to recordings that perf on this machine cannot make."""
from support import harness
from support import perfdata as pd
from support.harness import unspool
from support.samples import read_samples


class Inject(harness.TestCase):
    def test_either_byte_order_and_deferred_chains_read_back_the_same(self):
        for big_endian in (False, True):
            for pipe in (False, True):
                event = pd.Event(fields=pd.USUAL | pd.RAW, flags=(pd.FLAG_ID_ALL, pd.FLAG_DEFER))
                data = pd.Recording(event, big_endian=big_endian)
                data.features[200] = b"a feature from the future......."
                data.record(99, b"a record too....")
                data.kernel(0xFFFFFFFF81000000, 0x1000)
                data.mmap(7, 0x10000, 0x1000, "/no/app")
                data.sample(
                    7, chain=[pd.KERNEL, 0xFFFFFFFF81000010, pd.USER_DEFERRED, 1], raw=b"raw bytes..."
                )
                data.deferred_chain(7, 1, [0x10010, 0x10020])
                source, result = data.write(self.folder / "in", pipe=pipe), self.folder / "out"
                unspool("inject", "-i", source, "-o", result)

                self.assertEqual(len(read_samples(result)[0][0].frames), 3)
                self.assertEqual(read_samples(result)[0], read_samples(source)[0])
                self.assertEqual(unspool("folded", result).stdout, unspool("folded", source).stdout)
                for kept in (b"from the future", b"a record too", b"raw bytes"):
                    self.assertIn(kept, result.read_bytes())

    def test_a_pipe_has_no_feature_at_which_perf_gives_up(self):
        """A padded topology, in which it looks for dies that arm64 does not list; a trace's index."""
        data = pd.Recording()
        data.features.update({13: bytes(20), 18: bytes(8)})
        data.sample(7, 0x1000)
        stream = unspool("inject", data.write(self.folder / "in"), text=False).stdout
        self.assertIn(data.encode(pd.FEATURE, data.words([13]) + bytes(20)), stream)
        self.assertNotIn(data.encode(pd.FEATURE, data.words([18, 0])), stream)


if __name__ == "__main__":
    harness.main()
