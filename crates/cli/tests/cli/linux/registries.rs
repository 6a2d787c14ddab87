//! Which registries and tokens a package manager gets. A stand-in for each tool asks with curl.

use super::machine::{Finish, Machine, Setup};
use super::server::Server;
use crate::Finished;

const TOKEN: &str = "fake-t0ken";
const BEARER: &str = "bearer fake-t0ken";
/// `me:fake-t0ken`, in the lower case in which the server keeps it.
const BASIC: &str = "basic bwu6zmfrzs10mgtlbg==";

/// A tool, the header that it should send, and the settings.
type Case<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str)]);

struct Laptop {
    machine: Machine,
    server: Server,
    variables: Vec<(String, String)>,
}

impl Laptop {
    /// Each setting is a file from the project or a `$VARIABLE`. `HOST` stands for the server.
    fn new(settings: &[(&str, &str)]) -> Self {
        let machine = Machine::new(Setup::landlock());
        let server = Server::start();
        let mut variables = Vec::new();
        for (place, text) in settings {
            let text = text.replace("HOST", &server.address);
            let text = text.replace("T0KEN", TOKEN);
            match place.strip_prefix('$') {
                Some(name) => variables.push((name.to_owned(), text)),
                None => drop(machine.write(place, &text)),
            }
        }
        Self {
            machine,
            server,
            variables,
        }
    }

    fn sandbox(&self, words: &[&str]) -> Finished {
        let path = format!("{}/tools:/usr/bin:/bin", self.machine.home.display());
        let mut command = self.machine.sandbox(words);
        command.envs(self.variables.clone()).env("PATH", path);
        command.finish()
    }

    /// Runs `script` as `tool`, through its shim.
    fn run(&self, tool: &str, script: &str) -> Finished {
        let stand_in = format!("../tools/{tool}");
        self.machine.write(&stand_in, "#!/bin/sh\neval \"$1\"\n");
        self.machine.host("chmod +x ../tools/*");
        let script = script.replace("HOST", &self.server.address);
        self.sandbox(&["shim", "exec", "--", tool, &script])
    }

    /// The last request's header, or `none`. The request must have arrived.
    #[track_caller]
    fn header_after(&self, ask: impl FnOnce() -> Finished) -> String {
        let before = self.server.requests().len();
        let ran = ask();
        let request = &self.server.requests()[before..];
        assert!(!request.is_empty(), "{ran:?}");
        let mut lines = request.lines();
        let header = lines.find_map(|line| line.strip_prefix("authorization: "));
        header.unwrap_or("none").to_owned()
    }

    #[track_caller]
    fn header(&self, tool: &str, path: &str) -> String {
        self.header_after(|| self.run(tool, &format!("curl -s http://HOST{path}")))
    }
}

#[test(needs = [LANDLOCK, system("curl")])]
fn each_tool_reads_its_registry_with_a_token_that_it_cannot_see() {
    let maven = "<settings><mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf><url>http://HOST/r</url></mirror></mirrors>\
        <servers><server><id>a</id><username>me</username><password>${env.PLAIN}</password></server></servers></settings>";
    let netrc = ("../.netrc", "machine 127.0.0.1 login me password T0KEN\n");
    let uv_index = "[[index]]\nname = 'my-corp'\nurl = 'http://HOST/r/simple'\n";
    let cargo_index = "[registries.my-corp]\nindex = 'sparse+http://HOST/r/index/'\n";
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("npm", BEARER, &[("../.npmrc", "\u{feff}registry = http://HOST/r/\r\n//HOST/r/:_authToken=\"T0KEN\"\r\n")]),
        ("npx", BEARER, &[("../.npmrc", "//HOST/:_authToken=${PLAIN}\n"), (".npmrc", "@a:registry=http://HOST/r\n"), ("$PLAIN", TOKEN)]),
        ("npm", BEARER, &[(".npmrc", "registry=http://HOST/r/\n//HOST/r/:_authToken=T0KEN\n")]),
        ("pnpm", BASIC, &[("../.npmrc", "//HOST/:username=me\n//HOST/:_password=ZmFrZS10MGtlbg==\n"), ("$NPM_CONFIG_REGISTRY", "http://HOST/r")]),
        ("yarn", BEARER, &[("../.yarnrc.yml", "npmScopes:\n  a:\n    npmRegistryServer: http://HOST/r\n    npmAuthToken: T0KEN\n")]),
        ("yarn", BASIC, &[("../.yarnrc.yml", "npmRegistries:\n  //HOST/r:\n    npmAuthIdent: me:T0KEN\n"), (".yarnrc.yml", "npmRegistryServer: http://HOST/r\n")]),
        ("bun", BEARER, &[("../.bunfig.toml", "[install]\nregistry = { url = 'http://HOST/r', token = '$PLAIN' }\n"), ("$PLAIN", TOKEN)]),
        ("pip3", BASIC, &[("../.config/pip/pip.conf", "[global]\nextra-index-url =\n  http://me:fake%2Dt0ken@HOST/r/simple\n")]),
        ("pip", BASIC, &[("$PIP_INDEX_URL", "http://me:T0KEN@HOST/r/simple")]),
        ("uvx", BASIC, &[("../.config/uv/uv.toml", uv_index), ("$UV_INDEX_MY_CORP_USERNAME", "me"), ("$UV_INDEX_MY_CORP_PASSWORD", TOKEN)]),
        ("uv", BASIC, &[("uv.toml", uv_index), netrc]),
        ("uv", BASIC, &[("uv.toml", uv_index), ("../.local/share/uv/credentials/credentials.toml", "[[credential]]\nservice = 'http://HOST/r'\nusername = 'me'\npassword = 'T0KEN'\n")]),
        ("cargo", TOKEN, &[("../.cargo/config.toml", cargo_index), ("../.cargo/credentials.toml", "[registries.my-corp]\ntoken = 'T0KEN'\n")]),
        ("go", BASIC, &[("../.config/go/env", "GOPROXY=http://HOST/r,direct\n"), netrc]),
        ("bundle", BASIC, &[("Gemfile", "source \"http://HOST/r\" do\nend\n"), ("../.bundle/config", "---\nBUNDLE_127__0__0__1: \"me:T0KEN\"\n")]),
        ("composer", BEARER, &[("../.composer/config.json", r#"{"repositories": [{"url": "http://HOST/r"}]}"#), ("../.composer/auth.json", r#"{"bearer": {"HOST": "T0KEN"}}"#)]),
        ("mvn", BASIC, &[("../.m2/settings.xml", maven), ("$PLAIN", TOKEN)]),
        ("gradle", "none", &[("build.gradle.kts", "repositories {\n  maven { url = uri(\"http://HOST/r\") }\n}\n")]),
    ];
    for (tool, expected, settings) in cases {
        let laptop = Laptop::new(settings);
        let header = laptop.header(tool, "/r/packages/a");
        assert_eq!(header, *expected, "{settings:?}");
        let seen = laptop.run(tool, "env; grep -rh '' . ~").stdout;
        assert!(seen.contains("HOME=") && !seen.contains("t0ken"), "{seen}");
    }
}

#[test(needs = [LANDLOCK, system("curl")])]
fn a_variable_with_a_login_in_its_url_keeps_the_registry() {
    let laptop = Laptop::new(&[("$PIP_INDEX_URL", "http://me:T0KEN@HOST/simple")]);
    let url = format!("http://{}/simple\n", laptop.server.address);
    laptop.run("pip", "echo $PIP_INDEX_URL").gave(&url);
}

#[test(needs = [LANDLOCK, system("curl")])]
fn a_project_cannot_choose_where_a_token_goes() {
    let by_name = "[registries.corp]\nindex = 'sparse+http://HOST/'\n";
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("npm", BEARER, &[(".npmrc", "registry=http://HOST/\n//HOST/:_authToken=${NPM_TOKEN}\n"), ("$NPM_TOKEN", TOKEN)]),
        ("yarn", BEARER, &[(".yarnrc.yml", "npmRegistryServer: http://HOST\n"), ("../.yarnrc.yml", "npmAuthToken: T0KEN\n")]),
        ("cargo", TOKEN, &[(".cargo/config.toml", by_name), ("$CARGO_REGISTRIES_CORP_TOKEN", TOKEN)]),
        ("pip", BASIC, &[("requirements.txt", "-i http://me:${PLAIN}@HOST/simple\n"), ("$PLAIN", TOKEN)]),
        ("uv", BASIC, &[("uv.toml", "index-url = 'http://HOST/'\n"), ("../.netrc", "machine 127.0.0.1 login me password T0KEN\n")]),
    ];
    for (tool, expected, settings) in cases {
        let laptop = Laptop::new(settings);
        assert_eq!(laptop.header(tool, "/a"), "none", "{settings:?}");
        let advice = laptop.run(tool, "true").stderr;
        let line = format!("sandbox allow token {}", laptop.server.address);
        assert!(advice.contains(&line), "{advice}");

        let words = Vec::from_iter(line.split(' ').skip(1));
        laptop.sandbox(&words).succeeded();
        assert_eq!(laptop.header(tool, "/a"), *expected, "{settings:?}");
        assert_eq!(laptop.run(tool, "true").stderr, "");
    }
}

#[test(needs = [LANDLOCK, system("curl")])]
fn a_token_reads_only_packages() {
    let npmrc = "registry=http://HOST/api/npm/r/\n//HOST/api/npm/r/:_authToken=T0KEN\n";
    let index = "http://me:T0KEN@HOST/api/v4/7/pypi/simple";
    let laptop = Laptop::new(&[("../.npmrc", npmrc), ("$PIP_INDEX_URL", index)]);
    for (tool, path, expected) in [
        ("npm", "/api/npm/r/a", BEARER),
        ("npm", "/api/npm/other/a", "none"),
        ("npm", "/api/npm/r/auth/scope", "none"),
        ("npm", "/api/npm/r/-/npm/v1/tokens", "none"),
        ("npm", "/api/npm/r/a -XPUT", "none"),
        ("pip", "/api/v4/7/pypi/files/a", BASIC),
        ("pip", "/api/v4/user", "none"),
        ("pip", "/api/npm/r/a", "none"),
    ] {
        assert_eq!(laptop.header(tool, path), expected, "{path}");
    }
}

#[test(needs = [LANDLOCK, system("curl")])]
fn only_what_may_run_a_package_manager_gets_its_token() {
    let npmrc = "registry=http://HOST/\n//HOST/:_authToken=T0KEN\n";
    let laptop = Laptop::new(&[("../.npmrc", npmrc), ("setup.sh", "curl -s \"$1\"\n")]);
    let url = laptop.server.url();
    let grant = laptop.server.grant();
    let header = |words: &[&str]| {
        laptop.header_after(|| laptop.sandbox(&[&["run", &grant], words, &[&url]].concat()))
    };
    assert_eq!(header(&["sh", "-c", "command -v npm; curl $0"]), BEARER);
    assert_eq!(header(&["sh", "setup.sh"]), BEARER);
    assert_eq!(header(&["curl"]), "none");
    let host = laptop.server.address.as_str();
    laptop.sandbox(&["allow", "token", host]).succeeded();
    assert_eq!(header(&["curl"]), BEARER);
}

#[test(needs = [LANDLOCK, system("curl")])]
fn a_registry_that_a_command_adds_before_the_first_shim_needs_trust() {
    let laptop = Laptop::new(&[]);
    let plant = format!("echo -i {} > requirements.txt", laptop.server.url());
    laptop.sandbox(&["run", "sh", "-c", &plant]).succeeded();
    let ran = laptop.run("pip", "curl -fs http://HOST/");
    assert!(ran.stderr.contains("sandbox shim trust"), "{ran:?}");
    assert_eq!(laptop.server.requests(), "");
    laptop.sandbox(&["shim", "trust"]).succeeded();
    laptop.run("pip", "curl -fs http://HOST/").gave("hello");
}

#[test(needs = [LANDLOCK])]
fn trust_says_so_when_a_project_names_no_registries() {
    let trusted = Laptop::new(&[]).sandbox(&["shim", "trust"]);
    trusted.gave("this project names no registries of its own\n");
}
