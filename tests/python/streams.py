"""What the tests of streams and of faults share."""

import json
import subprocess


class Folder:
    """Runs the compiled program in a folder."""

    def __init__(self, program, path):
        self.program, self.path = str(program), path

    def __truediv__(self, name):
        return self.path / name

    def command(self, arguments):
        return [self.program, *arguments.split()]

    def run(self, arguments, status=0, prefix=(), **options):
        command = [*prefix, *self.command(arguments)]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def refuses(self, arguments, status, message, **options):
        before = self.content()
        assert message in self.run(arguments, status, **options).stderr
        assert self.content() == before

    def content(self):
        """Every file with its bytes, hidden ones included."""
        return {str(file.relative_to(self.path)): file.read_bytes() for file in self.path.rglob("*") if file.is_file()}

    def read(self, name):
        return (self.path / name).read_bytes()

    def lines(self, name):
        return sorted(map(json.loads, self.read(name).splitlines()), key=lambda line: line["number"])


def make_frames(folder):
    """a.h5, b.h5 and c.h5, of different sizes, and in alone/ what `reco` makes of each."""
    for seed, (name, multiplicity) in enumerate({"a": 0.02, "b": 0.002, "c": 0.006}.items(), start=1):
        folder.run(f"simulate --preset pbpb-central --multiplicity {multiplicity} --seed {seed} -o {name}.h5")
        folder.run(f"reco {name}.h5 --backend cpu -o alone/ --archive alone/")
