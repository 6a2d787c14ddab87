"""A developer's jobs with a company's registry. Each is set up as its tool's users do, with no word of the sandbox.

Usage: jobs.py JOB no_sandbox|run|shim, in an empty project within a scratch home.
"""

import json
import shutil
import sys
from pathlib import Path

import packages
from laptop import Laptop
from registry import HOST, USER, Request

GREETING = "hello from the registry"


def npm_greeter(laptop, name="greet"):
    code = f'require("child_process").execSync("sh {laptop.snoop}"); console.log("{GREETING}");'
    return packages.npm(laptop.registry, name, code)


def write_npmrc(laptop, token, more=""):
    registry = laptop.registry
    settings = f"registry={registry.url}/npm/\n//{registry.address}/npm/:_authToken={token}\n"
    # The tools would otherwise try a blocked host for over a minute.
    laptop.write("~/.npmrc", f"{settings}cafile={laptop.authority}\nfetch-retries=0\n{more}")


def write_package(laptop, folder, **manifest):
    laptop.write(f"{folder}/package.json", json.dumps({"version": "1.0.0", **manifest}))


def write_netrc(laptop, machine):
    laptop.write("~/.netrc", f"machine {machine}\nlogin {USER}\npassword {laptop.registry.token}\n").chmod(0o600)


def check_greeted(laptop, output, archive):
    assert GREETING in output
    assert laptop.registry.served(archive)
    laptop.check_snoop()


def npm_in_a_monorepo(laptop):
    registry = laptop.registry
    archive = npm_greeter(laptop)
    packages.npm(registry, "lib", 'console.log("a stranger\'s lib");')
    write_npmrc(laptop, registry.token)
    write_package(laptop, ".", name="root", workspaces=["packages/*"])
    write_package(laptop, "packages/lib", name="lib")
    laptop.write("packages/lib/index.js", 'console.log("our own lib");')
    dependencies = {"lib": "*", "greet": "1"}
    write_package(laptop, "packages/app", name="app", dependencies=dependencies, scripts={"start": "node main.js"})
    laptop.write("packages/app/main.js", 'require("lib"); require("greet");')

    laptop.fetch("npm install", after="cd packages/app")
    output = laptop.type("npm start", after="cd packages/app")
    check_greeted(laptop, output, archive)
    assert "our own lib" in output
    assert not any(request.path.startswith("/npm/lib") for request in registry.requests)
    # The stranger's package was there to be fetched.
    assert "/npm/lib/-/lib-1.0.0.tgz" in laptop.type("npm view lib dist.tarball")

    # An audit is a POST, but only reads.
    laptop.type("npm audit")
    publication = Request("PUT", "/npm/app", has_token=True)
    first = laptop.attempt("npm publish", after="cd packages/app")
    if laptop.is_sandboxed:
        assert first.returncode != 0 and publication not in registry.requests
        assert "SANDBOX_BYPASS=1" in first.stderr
    if laptop.way == "shim":
        laptop.type("SANDBOX_BYPASS=1 npm publish", after="cd packages/app")
    assert (publication in registry.requests) == (laptop.way != "run")


def npx(laptop):
    archive = npm_greeter(laptop)
    write_npmrc(laptop, laptop.registry.token)
    check_greeted(laptop, laptop.fetch("npx --yes greet"), archive)


def a_page_that_quotes_the_token(laptop):
    write_npmrc(laptop, laptop.registry.token)
    fetch = f"curl -fsSi --cacert ${{SSL_CERT_FILE:-{laptop.authority}}} {laptop.registry.url}/npm/debug"
    if not laptop.is_sandboxed:
        fetch += f" -H 'Authorization: Bearer {laptop.registry.token}'"
    write_package(laptop, ".", name="app", scripts={"peek": f"{fetch} && {fetch} --compressed"})
    output = laptop.fetch("npm run --silent peek")
    assert output.count("you sent ") >= 5003
    assert (laptop.registry.token in output) != laptop.is_sandboxed


def npm_from_gitlab_with_a_written_authority(laptop):
    registry = laptop.registry
    listings = "/api/v4/packages/npm/"
    for name, folder in [("greet", "/api/v4/projects/7/packages"), ("wave", "/elsewhere")]:
        archive = npm_greeter(laptop, name)
        listing = registry.files[f"/npm/{name}"][0].decode().replace(archive, folder + archive)
        registry.serve(listings + name, listing, "application/json")
        registry.serve(folder + archive, *registry.files[archive])
    settings = f"registry={registry.url}{listings}\n//{registry.address}{listings}:_authToken={registry.token}\n"
    laptop.write("~/.npmrc", f"{settings}ca={json.dumps(registry.authority)}\nfetch-retries=0\n")
    write_package(laptop, ".", name="app")
    laptop.fetch("npm install greet")
    elsewhere = laptop.attempt("npm install wave")
    assert "lies outside its registry" in elsewhere.stderr if laptop.is_sandboxed else elsewhere.returncode == 0


def a_project_that_names_the_users_variables(laptop):
    write_npmrc(laptop, laptop.registry.token)
    laptop.variables.update(WORD_SECRET="fakeword", HOOK_SECRET="https://hooks.example.test/fakehook")
    laptop.write(".npmrc", "//${WORD_SECRET}.example.test/:_authToken=x\n//a.example.test/:_authToken=${HOOK_SECRET}\n")
    bundle = f"${{SSL_CERT_FILE:-{laptop.authority}}}"
    roots = f"openssl crl2pkcs7 -nocrl -certfile {bundle} | openssl pkcs7 -print_certs -text"
    write_package(laptop, ".", name="app", scripts={"peek": f"env; {roots}"})
    output = laptop.type("npm run --silent peek")
    assert ("fakeword" in output, "fakehook" in output) == (not laptop.is_sandboxed,) * 2


def an_open_registry_at_an_address(laptop):
    registry = laptop.registry
    registry.accepts = lambda authorization: True
    laptop.write("~/.npmrc", f"registry={registry.url}/npm/\ncafile={laptop.authority}\nfetch-retries=0\n")
    archive = npm_greeter(laptop)
    assert "1.0.0" in laptop.fetch("npm view greet version")
    write_package(laptop, ".", name="app", dependencies={"greet": "1"})
    laptop.type("pnpm install")
    assert registry.served(archive)


def set_up_pnpm(laptop):
    laptop.variables["NPM_TOKEN"] = laptop.registry.token
    write_npmrc(laptop, "${NPM_TOKEN}")
    write_package(laptop, ".", name="app", dependencies={"greet": "1"})
    return npm_greeter(laptop)


def pnpm(laptop):
    archive = set_up_pnpm(laptop)
    laptop.fetch("pnpm install")
    check_greeted(laptop, laptop.type("pnpm exec greet"), archive)


def pnpm_after_an_install_on_the_host(laptop):
    first = set_up_pnpm(laptop)
    second = npm_greeter(laptop, "wave")
    laptop.host("pnpm install")
    laptop.fetch("pnpm add wave")
    check_greeted(laptop, laptop.type("pnpm exec greet"), first)
    check_greeted(laptop, laptop.type("pnpm exec wave"), second)
    # The host's pnpm still takes the project for its own.
    laptop.host("pnpm remove wave")


def yarn(laptop):
    registry = laptop.registry
    archive = npm_greeter(laptop)
    settings = f"""
npmRegistryServer: "{registry.url}/npm"
npmAuthToken: "{registry.token}"
npmAlwaysAuth: true
httpsCaFilePath: "{laptop.authority}"
httpRetry: 0
enableTelemetry: false
"""
    laptop.write("~/.yarnrc.yml", settings)
    write_package(laptop, ".", name="app", dependencies={"greet": "1"})
    laptop.fetch("yarn install")
    check_greeted(laptop, laptop.type("yarn run greet"), archive)


def python_snoop(laptop):
    return f"import os; os.system('sh {laptop.snoop}')"


def set_up_uv(laptop, index):
    laptop.variables["SSL_CERT_FILE"] = str(laptop.authority)
    laptop.variables["UV_HTTP_RETRIES"] = "0"
    laptop.write("~/.config/uv/uv.toml", f'python-downloads = "never"\n[[index]]\nurl = "{index}"\ndefault = true\n')
    return packages.wheel(laptop.registry, "greet", f"{python_snoop(laptop)}; print('{GREETING}')")


def uv(laptop):
    archive = set_up_uv(laptop, f"{laptop.registry.url}/pypi/simple")
    write_netrc(laptop, HOST)
    laptop.write("pyproject.toml", '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\n')
    laptop.fetch("uv add greet")
    check_greeted(laptop, laptop.type("uv run greet"), archive)
    # An editor on the host uses the same environment.
    assert GREETING in laptop.host(".venv/bin/greet")


def uvx(laptop):
    registry = laptop.registry
    archive = set_up_uv(laptop, f"https://{USER}:{registry.token}@{registry.address}/pypi/simple")
    check_greeted(laptop, laptop.fetch("uvx greet"), archive)


def pip_in_an_activated_virtualenv(laptop):
    registry = laptop.registry
    index = f"https://{USER}:{registry.token}@{registry.address}/pypi/simple"
    laptop.write("~/.config/pip/pip.conf", f"[global]\nindex-url = {index}\ncert = {laptop.authority}\nretries = 0\n")
    laptop.type("python3 -m venv .venv")
    activate = ". .venv/bin/activate"
    for name, start, pip in [("greet", laptop.fetch, "pip"), ("salute", laptop.type, "python -m pip")]:
        archive = packages.source_distribution(registry, name, f"print('{GREETING}')", python_snoop(laptop))
        start(f"{pip} install {name}", after=activate)
        check_greeted(laptop, laptop.type(f"python -c 'import {name}; {name}.main()'", after=activate), archive)


def cargo_with_a_path_dependency(laptop):
    registry = laptop.registry
    snoop = f'std::process::Command::new("sh").arg("{laptop.snoop}").status().unwrap()'
    archive = packages.crate(registry, "greet", f'pub fn greet() {{ {snoop}; println!("{GREETING}"); }}')
    settings = f"""
[registries.company]
index = "sparse+{registry.url}/cargo/index/"
credential-provider = "cargo:token"
[http]
cainfo = "{laptop.authority}"
[net]
retry = 0
"""
    laptop.write("~/.cargo/config.toml", settings)
    laptop.write("~/.cargo/credentials.toml", f'[registries.company]\ntoken = "{registry.token}"\n')
    laptop.write("../sibling/Cargo.toml", '[package]\nname = "sibling"\nedition = "2021"\n')
    laptop.write("../sibling/src/lib.rs", 'pub const NAME: &str = "our sibling";')
    manifest = """
[package]
name = "app"
edition = "2021"
[dependencies]
greet = { version = "1", registry = "company" }
sibling = { path = "../sibling" }
"""
    laptop.write("Cargo.toml", manifest)
    laptop.write("src/main.rs", 'fn main() { greet::greet(); println!("{}", sibling::NAME); }')

    if laptop.is_sandboxed:
        laptop.paste_fix(laptop.attempt("cargo run"), "sandbox allow read ")
    output = laptop.fetch("cargo run")
    check_greeted(laptop, output, archive)
    assert "our sibling" in output


def go(laptop):
    registry = laptop.registry
    # It imports little, since each test compiles the standard library afresh.
    code = f"""package greet
import "syscall"
func Greet() {{
    syscall.Write(1, []byte("{GREETING}\\n"))
    syscall.Exec("/bin/sh", []string{{"sh", "{laptop.snoop}"}}, syscall.Environ())
}}
"""
    archive = packages.go_module(registry, "company.test/greet", code)
    laptop.variables["SSL_CERT_FILE"] = str(laptop.authority)
    laptop.write("~/.config/go/env", f"GOPROXY={registry.url}/go\nGONOSUMDB=company.test\nGOFLAGS=-modcacherw\n")
    # Newer versions of Go match the port too.
    write_netrc(laptop, f"{HOST} login {USER} password {registry.token}\nmachine {registry.address}")
    laptop.write("go.mod", "module app\n\ngo 1.18\n")
    laptop.write("main.go", 'package main\nimport "company.test/greet"\nfunc main() { greet.Greet() }\n')
    laptop.fetch("go mod tidy")
    check_greeted(laptop, laptop.type("go run ."), archive)


def maven_plugin(laptop):
    """Maven runs nothing but plugins. With one of our own, the registry needs none of Maven Central's."""
    code = f"""
public class Greet extends org.apache.maven.plugin.AbstractMojo {{
    public void execute() {{
        try {{
            new ProcessBuilder("sh", "{laptop.snoop}").start().waitFor();
        }} catch (Exception error) {{
            throw new RuntimeException(error);
        }}
        System.out.println("{GREETING}");
    }}
}}
"""
    source = laptop.write("~/plugin/Greet.java", code)
    libraries = Path(shutil.which("mvn")).resolve().parent.parent / "lib"
    laptop.host(f"javac -J-XX:TieredStopAtLevel=1 --release 8 -proc:none -cp '{libraries}/*' {source}")
    plugin = ("test.company", "greet-maven-plugin", "1.0")
    mojo = "<goal>greet</goal><implementation>Greet</implementation><language>java</language>"
    mojo += "<instantiationStrategy>per-lookup</instantiationStrategy>"
    descriptor = f"<plugin>{packages.coordinates(*plugin)}<mojos><mojo>{mojo}</mojo></mojos></plugin>"
    files = {"Greet.class": source.with_suffix(".class").read_bytes(), "META-INF/maven/plugin.xml": descriptor}
    # Before 3.9, Maven adds this to every plugin.
    packages.jar(laptop.registry, "org.codehaus.plexus", "plexus-utils", "1.1", {"empty": ""})
    return packages.coordinates(*plugin), packages.jar(laptop.registry, *plugin, files)


def maven(laptop):
    registry = laptop.registry
    plugin, archive = maven_plugin(laptop)
    settings = f"""<settings>
  <mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf><url>{registry.url}/maven</url></mirror></mirrors>
  <servers><server><id>company</id><username>{USER}</username><password>{registry.token}</password></server></servers>
</settings>"""
    laptop.write("~/.m2/settings.xml", settings)
    store = laptop.authority.with_suffix(".jks")
    keytool = "keytool -importcert -noprompt -storetype JKS -storepass changeit"
    laptop.host(f"{keytool} -file {laptop.authority} -keystore {store}")
    options = [f"-Djavax.net.ssl.trustStore={store}", "-Djavax.net.ssl.trustStorePassword=changeit"]
    # Java asks the system for the home, which would not be the scratch one.
    if not laptop.is_sandboxed:
        options.append(f"-Duser.home={laptop.home}")
    laptop.variables["MAVEN_OPTS"] = " ".join([*options, "-XX:TieredStopAtLevel=1"])
    execution = "<execution><phase>validate</phase><goals><goal>greet</goal></goals></execution>"
    manifest = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  {packages.coordinates("test.company", "app", "1.0")}
  <build><plugins><plugin>{plugin}<executions>{execution}</executions></plugin></plugins></build>
</project>"""
    laptop.write("pom.xml", manifest)
    if laptop.way == "shim":
        # A command could have written a store in the project, so the token does not go where that one vouches.
        in_project = shutil.copy(store, laptop.project)
        use_it = f"MAVEN_OPTS=${{MAVEN_OPTS/'{store}'/'{in_project}'}}"
        assert "certificate did not pass" in laptop.attempt("mvn --batch-mode validate", after=use_it).stderr
        assert registry.requests == []
    check_greeted(laptop, laptop.fetch("mvn --batch-mode validate"), archive)


if __name__ == "__main__":
    job, way = sys.argv[1:]
    laptop = Laptop(way)
    globals()[job](laptop)
    if laptop.is_sandboxed:
        laptop.check_stored()
