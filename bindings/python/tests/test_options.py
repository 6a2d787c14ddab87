import json
import logging
import pickle
import re
from datetime import datetime, timedelta, timezone

import pytest
import vbash
from conftest import ROOT


def public_fields(file, struct):
    body = re.search(rf"struct {struct} {{(.*?)\n}}", (ROOT / file).read_text(), re.DOTALL)[1]
    return set(re.findall(r"^    (?:pub )?(\w+):", body, re.MULTILINE))


def test_the_keywords_cover_the_library():
    keys = public_fields("crates/sandbox/src/config/mod.rs", "Config") - {"sources"}
    assert "allow_net_out" in keys and keys <= set(vbash.Options.__annotations__)
    permissions = public_fields("bindings/common/src/permissions.rs", "TenantPermissions")
    assert permissions == set(vbash.Permissions.__annotations__)


def test_every_kind_of_failure_has_a_class():
    body = re.search(r"enum Kind {(.*?)\n}", (ROOT / "bindings/common/src/failure.rs").read_text(), re.DOTALL)[1]
    kinds = re.findall(r"^    (\w+),", body, re.MULTILINE)
    assert len(kinds) > 10
    for kind in kinds:
        name = re.sub(r"\B[A-Z]", r"_\g<0>", kind).lower()
        error = vbash.errors._from_failure({"kind": name, "message": "why", "option": "timeout", "code": "EIO"})
        copy = pickle.loads(pickle.dumps(error))
        assert type(copy) is getattr(vbash, "FileError" if kind == "Io" else f"{kind}Error")
        assert (str(copy), copy.option) == ("why", "timeout")


def test_everything_public_is_documented():
    # Python 3.10 takes an alias for a class, so `inspect.isclass` will not do.
    public = [getattr(vbash, name) for name in vbash.__all__]
    classes = [kind for kind in public if issubclass(type(kind), type)]
    assert vbash.Sandbox in classes and all(kind.__doc__ for kind in classes)
    assert re.match(r"\d+\.\d+\.\d+", vbash.__version__)


def test_values_in_pythons_own_types(tmp_path):
    clock = datetime(2030, 1, 31, 13, tzinfo=timezone(timedelta(hours=1)))
    options = dict(username="ada", hostname="lab", env={"P": tmp_path}, cwd="/work", timeout=timedelta(minutes=2))
    with vbash.Sandbox(fixed_clock=clock, random_seed=0, max_memory="64M", session=None, **options) as box:
        assert box.exec("date +%FT%T; whoami; hostname; pwd").stdout == "2030-01-31T12:00:00\nada\nlab\n/work\n"
        assert (box.variables["P"], box.enforcement.timeout) == (str(tmp_path), 120)
        assert box.exec("echo $RANDOM").stdout == vbash.Sandbox(random_seed=0).exec("echo $RANDOM").stdout
    assert vbash.Sandbox(timeout=0.25).enforcement.timeout == 0.25


def test_a_string_is_not_iterated(monkeypatch):
    monkeypatch.setenv("AB", "passed")
    monkeypatch.setenv("A", "withheld")
    assert vbash.Sandbox(allow_env="AB", env="C=set").exec("echo $AB $A $C").stdout == "passed set\n"


def test_the_forms_of_a_mount(tmp_path):
    (tmp_path / "f").write_text("x")
    text = f"{tmp_path}:/m"
    for mount in [text, [text], (text, f"{tmp_path}:/n"), (tmp_path, "/m"), [(str(tmp_path), "/m", "ro")]]:
        with vbash.Sandbox(mount=mount) as box:
            assert box.exec("cat /m/f; touch /m/g").stdout == "x"
    assert not (tmp_path / "g").exists()
    vbash.Sandbox(mount=(tmp_path, "/m", "rw")).exec("touch /m/g")
    assert (tmp_path / "g").exists()


def test_a_path_is_not_parsed(tmp_path):
    (tmp_path / "é a:ro").mkdir()
    vbash.Sandbox(workspace=tmp_path / "é a:ro").exec("touch f", check=True)
    assert (tmp_path / "é a:ro/f").exists()


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("timout", 5, "did you mean `timeout`"),
        ("timeout", "soon", "soon"),
        ("timeout", float("inf"), "`none`"),
        ("max_memory", object(), "object"),
        ("backend", "docker", "docker"),
        ("offline", "no", "boolean"),
        ("fixed_clock", datetime(2030, 1, 1), "time zone"),
        ("files", {"a": 1}, "'a' must be str or bytes"),
        ("files", ["a"], "mapping"),
        ("commands", {"a": "b"}, "function"),
        ("providers", {"/a": object()}, "stat"),
        ("on_event", [], "function"),
        ("secrets", [("host", "name", "value")], "Secret"),
        ("snapshot", "text", "bytes"),
        ("cwd", "/\udcff", "surrogates"),
        ("permissions", {"allow_networ": True}, "no permission `allow_networ`"),
        ("permissions", {}, "needs `tenant`"),
    ],
)
def test_a_bad_option_is_named(option, value, words):
    with pytest.raises(vbash.ConfigError, match=words) as caught:
        vbash.Sandbox(**{option: value})
    assert caught.value.option == option


def test_a_bad_permission_is_named():
    with pytest.raises(vbash.ConfigError, match="soon") as caught:
        vbash.Sandbox(tenant={}, permissions={"timeout": "soon"})
    assert caught.value.option == "permissions"


def test_policy_file(tmp_path):
    (tmp_path / "policy.toml").write_text('version = 1\ntimeout = "7s"\nusername = "file"\n')
    with vbash.Sandbox(policy_file=tmp_path / "policy.toml", username="code") as box:
        assert (box.enforcement.timeout, box.exec("whoami").stdout) == (7, "code\n")


@pytest.mark.parametrize("write", [dict, json.dumps])
def test_tenant(tmp_path, write):
    tenant = write({"mount": [f"{tmp_path}:/m"], "timeout": 60})
    with pytest.raises(vbash.NotPermittedError) as caught:
        vbash.Sandbox(tenant=tenant, permissions={"timeout": timedelta(minutes=1)})
    assert caught.value.option == "mount"
    with vbash.Sandbox(tenant=tenant, permissions={"timeout": 60, "allow_mounts_under": {tmp_path: "ro"}}) as box:
        assert box.files.exists("/m")


def test_a_denial_names_the_keyword(server):
    [denial] = vbash.Sandbox().run(["curl", f"http://{server.host}"]).denials
    assert (denial.kind, denial.subject, denial.option) == ("network", server.host, "allow_net_out")
    assert f'allow_net_out=["{server.host}"]' in denial.message and server.seen == []
    assert vbash.Sandbox(allow_net_out=server.host).run(["curl", "-s", f"http://{server.host}"]).stdout == "hello"


def test_secret_headers(server, backend, monkeypatch):
    monkeypatch.setenv("TOKEN", "fake-token-from-env")
    secret = vbash.Secret(server.host, "Authorization", "fake-token-outright")
    template = f"{server.host} X-Token: ${{TOKEN}}"
    with vbash.Sandbox(backend=backend, allow_net_out=server.host, secrets=secret, secret_header=template) as box:
        result = box.exec(f"curl -sv http://{server.host}; env", check=True)
        assert "fake-token" not in result.stdout + result.stderr + box.explain() + repr(secret)
    [headers] = server.seen
    assert (headers["Authorization"], headers["X-Token"]) == ("fake-token-outright", "fake-token-from-env")


def test_a_secret_for_reading(server):
    secret = vbash.Secret(server.host, "Authorization", "fake-token", reads_below="/in")
    vbash.Sandbox(allow_net_out=server.host, secrets=[secret]).exec(f"curl http://{server.host}/{{in,out}}/a")
    assert [headers["Authorization"] for headers in server.seen] == ["fake-token", None]


async def test_warnings(caplog):
    vbash.Sandbox(allow_net_out=True).close()
    await (await vbash.Sandbox.aopen(allow_net_out=True)).aclose()
    heard = []
    vbash.Sandbox(allow_net_out=True, on_warning=heard.append).close()
    assert len(heard) == 1 and "network" in heard[0]
    assert caplog.record_tuples == [("vbash", logging.WARNING, heard[0])] * 2


def test_a_warning_survives_its_listener(caplog):
    vbash.Sandbox(allow_net_out=True, on_warning=lambda text: 1 / 0).close()
    assert "ZeroDivisionError" in caplog.text and "network" in caplog.text


@pytest.mark.parametrize("option", ["workspace", "mount", "allow_read"])
def test_a_missing_host_path_names_its_option(tmp_path, option):
    missing = tmp_path / "missing"
    value = [(missing, "/data")] if option == "mount" else missing
    with pytest.raises(vbash.ConfigError, match="missing") as raised:
        vbash.Sandbox(**{option: value})
    assert raised.value.option == option
