"""Seeded histories with merges, in which both gits must test the same commits."""

import random
from pathlib import Path

from runners import differs, must, real, virtual

COMMITS = 40


def history(chance: random.Random) -> str:
    """A stream for `git fast-import`, in which the commit c<N> holds N in the file n."""
    lines = []
    for number in range(1, COMMITS + 1):
        recent = range(max(1, number - 5), number)
        parents = chance.sample(recent, min(len(recent), chance.choice([1, 1, 2])))
        lines += [f"commit refs/tags/c{number}", f"mark :{number}"]
        lines += [f"committer A <a@example.test> {1700000000 + number} +0000", "data <<END", f"c{number}", "END"]
        lines += [f"{word} :{parent}" for word, parent in zip(["from", "merge"], parents, strict=False)]
        lines += ["M 644 inline n", "data <<END", str(number), "END"]
    return "\n".join(lines) + "\n"


def compare_bisecting(binary: str, scratch: Path, seed: int) -> int:
    chance = random.Random(seed)
    stream = scratch / f"history{seed}"
    stream.write_text(history(chance))
    theirs = scratch / f"real-bisection{seed}"
    ours = scratch / f"virtual-bisection{seed}"
    for folder in theirs, ours:
        folder.mkdir()
        must(f"git init -q -b main; git fast-import --quiet < {stream}; git reset -q --hard c{COMMITS}", folder)

    script = ""
    for skipped_share in 0, 0, 0.15, 0.4:
        skipped = " ".join(str(number) for number in range(COMMITS) if chance.random() < skipped_share)
        test = f'n=$(cat n); case " {skipped} " in *" $n "*) exit 125; esac; test $n -lt {chance.randrange(8, COMMITS)}'
        script += f"git bisect start main c{chance.randrange(1, 6)}; git bisect run sh -c '{test}'; echo \" $?\"\n"
        script += "git bisect log; git bisect reset\n"
    return differs(f"the bisections of seed {seed}", real(script, theirs), virtual(binary, script, ours, "rw"))
