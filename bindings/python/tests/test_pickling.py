import copy
import pickle
import sys
from pathlib import Path

import pytest
import vbash
from conftest import run_python
from test_providers import Tree


def greet(call):
    print("hello", *call.args, file=call.stdout)


def round_trip(box):
    return pickle.loads(pickle.dumps(box))


@pytest.mark.parametrize("clone", [round_trip, copy.deepcopy, copy.copy])
def test_state_and_settings_travel(clone, caplog):
    options = dict(username="ada", fixed_clock="2030-01-31T12:00:00Z", random_seed=0, timeout=7, max_commands=50)
    box = vbash.Sandbox(commands={"greet": greet}, env={"A": "1"}, **options)
    box.exec("f() { greet $USER $A; }; cd /tmp; echo x > x; A=2")
    other = clone(box)
    assert other.exec("f; date +%F; cat x; rm x").stdout == "hello ada 2\n2030-01-31\nx\n"
    assert other.exec("head -c 8 /dev/urandom").stdout_bytes == clone(box).exec("head -c 8 /dev/urandom").stdout_bytes
    assert other.enforcement.timeout == 7 and other.exec("while :; do :; done").option == "max_commands"
    assert box.files.exists("x") and caplog.text == ""


def test_another_process_loads_it(box, tmp_path):
    box.exec("echo é > f")
    (tmp_path / "box").write_bytes(pickle.dumps(box, protocol=0))
    code = "import pickle, pathlib, sys; print(pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()).exec('wc -c < f'))"
    assert "stdout='3\\n'" in run_python(code, tmp_path / "box").stdout


def test_no_secret_or_right_travels(tmp_path, server, monkeypatch):
    monkeypatch.setenv("PASSED", "fake-passed-value")
    monkeypatch.setenv("TOKEN", "fake-token-value")
    (tmp_path / "f").write_text("fake-host-file")
    warnings = []
    rights = dict(
        workspace=tmp_path,
        allow_net_out=server.host,
        allow_env="PASSED",
        secret_header=f"{server.host} A: ${{TOKEN}}",
        secrets=vbash.Secret(server.host, "B", "fake-outright"),
        audit=tmp_path / "audit",
    )
    box = vbash.Sandbox(on_warning=warnings.append, **rights)
    box.mount(tmp_path, "/m")
    pickled = pickle.dumps(box)
    assert b"fake-" not in pickled and server.host.encode() not in pickled
    [warning] = warnings
    assert all(f"`{option}`" in warning for option in [*rights, "mount", "on_warning"])

    script = f"echo ${{PASSED-unset}}; cat /m/f {tmp_path}/f; curl -s http://{server.host}"
    assert pickle.loads(pickled).exec(script).stdout == "unset\n" and server.seen == []
    assert box.exec(script).stdout == "fake-passed-value\nfake-host-filefake-host-filehello"


@pytest.mark.parametrize("script", ["readonly PASSED", "unset() { :; }", "export -n PASSED", "PASSED+=-more"])
def test_a_script_cannot_keep_a_passed_variable(monkeypatch, script):
    monkeypatch.setenv("PASSED", "fake-passed-value")
    box = vbash.Sandbox(allow_env=True)
    monkeypatch.delenv("PASSED")
    box.exec(script, check=True)
    assert b"fake-passed" in box.snapshot() and b"fake-passed" not in pickle.dumps(box)
    assert round_trip(box).exec("ls -d ~").stdout == "/home/sandbox\n"


@pytest.mark.parametrize("value", ["fake-passed-value", "/fake-passed+base64"])
@pytest.mark.parametrize("then", ["true", "unset PASSED", "export -n PASSED", "PASSED=other"])
def test_a_copied_value_is_told(monkeypatch, caplog, value, then):
    monkeypatch.setenv("PASSED", value)
    box = vbash.Sandbox(allow_env="PASSED")
    box.exec(f"echo $PASSED > f; {then}")
    pickle.dumps(box)
    assert "$PASSED" in caplog.text and "fake-passed" not in caplog.text


def test_lazy_files_travel_and_providers_do_not(caplog):
    box = vbash.Sandbox(files={"lazy": lambda: "loaded"}, providers={"/data": Tree(a=b"provided")})
    assert round_trip(box).exec("cat lazy /data/a").stdout == "loaded"
    assert "`providers`" in caplog.text and box.files.exists("/data/a")


def test_a_tenants_limits_still_hold(tmp_path):
    (tmp_path / "policy.toml").write_text('version = 1\nmax-captured-output = "3"\n')
    ceilings = {"max_commands": 20, "timeout": 9}
    box = vbash.Sandbox(policy_file=tmp_path / "policy.toml", tenant={"timeout": 2}, permissions=ceilings)
    other = round_trip(round_trip(box))
    result = other.exec("echo abcdef; while :; do :; done")
    assert (result.stdout, result.option, other.enforcement.timeout) == ("abc", "max_commands", 2)


class Agent(vbash.Sandbox):
    def __init__(self):
        super().__init__(commands={"name": self.tell_name})
        self.name = "ada"

    def tell_name(self, call):
        call.stdout.write(self.name)


def test_a_subclass_whose_command_refers_to_it():
    other = round_trip(Agent())
    other.name += "'s copy"
    assert other.exec("name").stdout == "ada's copy"


def test_what_cannot_be_pickled_says_so():
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(vbash.Sandbox(commands={"a": lambda _: 0}))
    if sys.platform == "linux":
        with vbash.Sandbox(backend="landlock") as box, pytest.raises(vbash.UnsupportedError, match="virtual"):
            pickle.dumps(box)


@pytest.mark.parametrize("change", [{"version": 2}, {"settings": {"allow_env": True}}])
def test_a_foreign_state_is_refused(box, change):
    with pytest.raises(vbash.InvalidStateError):
        vbash.Sandbox.__new__(vbash.Sandbox).__setstate__(box.__getstate__() | change)


def test_version_1_still_loads():
    box = pickle.loads((Path(__file__).parent / "fixtures/sandbox-v1.pickle").read_bytes())
    assert box.exec("greet; cat note; date +%F").stdout == "hello ada\nkept\n2030-01-31\n"
    assert box.enforcement.timeout == 7
