"""What the commands that only read print."""

from pathlib import Path

from runners import HERE, differs, must, real, virtual


def compare_reading(binary: str, scratch: Path) -> int:
    folder = scratch / "history"
    shallow = str(scratch / "shallow")
    extras = scratch / "extras"
    folder.mkdir()
    extras.mkdir()
    must(f'EXTRAS="{extras}"; . "{HERE}/history.sh"; . "{HERE}/extras.sh"', folder)
    must(f'git clone -q --depth 2 "file://$PWD" "{shallow}"', folder)
    differences = 0
    scripts = (HERE / "reading.sh").read_text() + (HERE / "showing.sh").read_text()
    for script in scripts.splitlines():
        expected = real(script, folder, SHALLOW=shallow, EXTRAS=str(extras))
        actual = virtual(binary, script, folder, "ro", SHALLOW=shallow, EXTRAS=str(extras))
        differences += differs(script, expected, actual)
    return differences


def compare_many_files(binary: str, scratch: Path) -> int:
    """Enough files and folders to be looked at in several batches, on two threads."""
    folder = scratch / "many"
    folder.mkdir()
    setup = """
        git init -q
        mkdir d{1..40}
        touch -d 2020-01-01 {1..1500} d{1..40}/{1..9}
        git add .
        git commit -qm m
        echo x | tee 7 [0-9]*7 d*/3
        rm *55 d9/*
        chmod +x *01
        mv d5 e
        ln -s e d5
    """
    must(setup, folder)
    script = "git status -s"
    return differs(f"{script}  # of many files", must(script, folder), virtual(binary, script, folder, "ro"))
