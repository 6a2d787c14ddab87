"""What leaves the repository as files: that real tools read it, and that it obeys the guards."""

import io
import zipfile
from pathlib import Path

from runners import VARIABLES, Result, must, run, virtual

SECRET = "Canary Secret"
SETUP = f"""
    git init -q -b main
    git commit -q --allow-empty -m start
    mkdir -p .vscode hidden bin
    echo tasks > .vscode/tasks.json
    seq 50000 | gzip -n > packed.gz
    seq 1000 > 'été.txt'
    echo true > bin/run
    chmod +x bin/run
    ln -s bin/run link
    git add .
    git commit -qm 'Add files'
    echo '{SECRET} <test@example.test>' | tee .env hidden/people > /dev/null
"""


def check_exports(binary: str, scratch: Path) -> None:
    folder = scratch / "exports"
    folder.mkdir()
    must(SETUP, folder)
    check_formats(binary, folder)
    check_secrets(binary, folder)
    check_output_files(binary, folder)


def check_formats(binary: str, folder: Path) -> None:
    script = "git archive -o ours.zip --prefix=p/ HEAD && git format-patch -q -1 -o mails"
    result = virtual(binary, script, folder, "rw")
    assert result.status == 0, result
    must("git archive -o theirs.zip --prefix=p/ HEAD", folder)
    assert zip_contents(folder / "ours.zip") == zip_contents(folder / "theirs.zip")
    round_trip = """
        git checkout -q --detach HEAD~
        git am -q mails/0001-Add-files.patch
        git diff --exit-code main
        git apply -R --check mails/0001-Add-files.patch
        git checkout -q main
    """
    must(round_trip, folder)


def zip_contents(file: Path) -> object:
    with zipfile.ZipFile(io.BytesIO(file.read_bytes())) as archive:
        members = [
            (
                info.filename,
                info.date_time,
                archive.read(info),
                not info.is_dir() and info.external_attr >> 16 & 0o20100,
            )
            for info in archive.infolist()
        ]
        return archive.comment, members


def guarded(binary: str, script: str, folder: Path, *options: str) -> Result:
    settings = [f"--env={name}={value}" for name, value in VARIABLES.items()]
    return run([binary, "run", f"--workspace={folder}:rw", *settings, *options, "-c", script], folder, {})


def check_secrets(binary: str, folder: Path) -> None:
    readers = [
        "git diff --no-index /dev/null FILE",
        "git diff --no-index bin $(dirname FILE)",
        "git archive --add-file=FILE HEAD bin",
        "git -c mailmap.file=FILE log -1",
        "git -c mailmap.file=FILE check-mailmap '<test@example.test>'",
        "git grep --no-index Canary",
        "git blame --contents FILE bin/run",
        "git blame --ignore-revs-file FILE bin/run 2>&1",
    ]
    for file, lifted in [(".env", ["--allow-read=.env", "--deny=hidden"]), ("hidden/people", [])]:
        for script in (reader.replace("FILE", file) for reader in readers):
            result = guarded(binary, script, folder, "--deny=hidden")
            assert SECRET not in result.stdout + result.stderr, (script, result)
            assert SECRET in guarded(binary, script, folder, *lifted).stdout, script


def check_output_files(binary: str, folder: Path) -> None:
    writers = [
        "git archive -o FILE HEAD",
        "git diff --output=FILE HEAD~",
        "git log --output=FILE",
        "git format-patch -1 --output=FILE",
        "git format-patch -1 --numbered-files -o $(dirname FILE)",
    ]
    for file, grant in [(".vscode/1", "--allow-write=.vscode"), (".git/info/1", "--allow-git-write")]:
        for script in (writer.replace("FILE", file) for writer in writers):
            assert guarded(binary, script, folder).status == 128, script
            assert not (folder / file).exists(), script
            assert guarded(binary, script, folder, grant).status == 0, script
            assert (folder / file).stat().st_size > 0, script
            (folder / file).unlink()
