//! What is copied from a user's file, and what is left behind. Every secret here is made up.

use sandbox_settings::Format::{self, *};
use sandbox_settings::{allowed_settings, certificate_files};

/// Each case is an original and its copy.
fn check(format: Format, cases: &[(&str, &str)]) {
    for (original, expected) in cases {
        // A copy must be valid, and have nothing more to lose.
        for text in [original, expected] {
            let copy = allowed_settings(format, text.as_bytes()).unwrap();
            assert_eq!(String::from_utf8(copy).unwrap(), *expected, "{text}");
        }
    }
}

#[test]
fn npm_and_yarn_1() {
    check(
        Npmrc,
        &[
            (
                "\u{feff}registry=https://me:pw@n.test/\r\n//n.test/:_authToken=abc\r\n@auth:registry = https://a.test ; old\r\n",
                "registry=\"https://n.test/\"\n@auth:registry=https://a.test\n",
            ),
            (
                "save-exact\nignore-scripts=true\nminimumReleaseAge=60\nca[]=\"a\\nb\"\nown=abc\nhttps-proxy=http://p.test\ncache=/c\n",
                "save-exact=\"true\"\nignore-scripts=true\nminimumReleaseAge=60\nca[]=\"a\\nb\"\n",
            ),
            (
                "@a:registry=https://npm.fury.io/abc/me/\n@b:registry=https://n.test/0123456789abcdef0123/\n",
                "@a:registry=\"https://npm.fury.io/REDACTED/me/\"\n@b:registry=\"https://n.test/REDACTED/\"\n",
            ),
            (
                "not a setting\n[section]\nregistry=https://unused.test\n",
                "",
            ),
        ],
    );
    check(
        Yarnrc,
        &[(
            "\"@a:registry\" \"https://y.test\"\n\"//y.test/:_authToken\" \"abc\"\nregistry: https://r.test\n--install.ignore-scripts true\nenv:\n  tag abc\n",
            "\"@a:registry\" \"https://y.test\"\nregistry \"https://r.test\"\n--install.ignore-scripts true\n",
        )],
    );
}

#[test]
fn yarn() {
    check(
        YarnrcYml,
        &[
            (
                "npmAuthToken: >-\n  abc\nnpmRegistryServer: >-\n  https://y.test\nenableColors: false\nhttpProxy: http://p.test\ncacheFolder: /c\n",
                "---\nnpmRegistryServer: \"https://y.test\"\nenableColors: false\n",
            ),
            (
                "npmScopes: { auth: { npmAuthToken: abc, npmRegistryServer: 'https://y.test' } }\napprovedGitRepositories: []\n",
                "---\nnpmScopes:\n  auth:\n    npmRegistryServer: 'https://y.test'\napprovedGitRepositories: []\n",
            ),
            (
                "npmScopes:\n  a: &a\n    npmRegistryServer: https://y.test\n    npmAuthIdent: u:p\n  b:\n    <<: *a\n",
                "---\nnpmScopes:\n  a:\n    npmRegistryServer: https://y.test\n  b:\n    <<:\n      npmRegistryServer: https://y.test\n",
            ),
            (
                "unsafeHttpWhitelist: [\n  \"a.test\"\n]\nlogFilters:\n- code: YN0013\n",
                "---\nunsafeHttpWhitelist:\n  - \"a.test\"\nlogFilters:\n  -\n    code: YN0013\n",
            ),
            ("npmAuthToken: abc\n", ""),
        ],
    );
}

#[test]
fn toml_files() {
    check(
        Bunfig,
        &[(
            "[install.scopes]\n\"@corp\" = { token = \"abc\", url = \"https://b.test\" }\n@auth = \"https://u:p@a.test\"\n[install.cache]\ndir = \"/c\"\n",
            "[install.scopes]\n\"@auth\" = \"https://a.test\"\n[install.scopes.\"@corp\"]\nurl = \"https://b.test\"\n",
        )],
    );
    check(
        Cargo,
        &[
            (
                "[build]\nrustflags = [\n  \"-C\", # why\n  \"link-arg=-s\",\n]\njobs = 2\ntarget-dir = \"/t\"\n[env]\nA = \"abc\"\n[http]\nproxy = \"p\"\n",
                "[build]\nrustflags = [\"-C\", \"link-arg=-s\"]\njobs = 2\n",
            ),
            (
                "[registries.key]\nindex = \"sparse+https://dl.cloudsmith.io/abc/o/r/\"\ntoken = \"abc\"\n[source.crates-io]\nreplace-with = 'key'\n[target.'cfg(unix)']\nlinker = \"cc\"\n",
                "[registries.key]\nindex = \"sparse+https://dl.cloudsmith.io/REDACTED/o/r/\"\n[source.crates-io]\nreplace-with = 'key'\n[target.'cfg(unix)']\nlinker = \"cc\"\n",
            ),
        ],
    );
    check(
        Uv,
        &[(
            "cache-dir = \"/c\"\nexclude-newer = \"7 days\"\n[[index]]\nurl = \"https://u:p@u.test\"\ndefault = true\n",
            "exclude-newer = \"7 days\"\nindex = [{ url = \"https://u.test\", default = true }]\n",
        )],
    );
    check(
        Mise,
        &[(
            "[env]\nDB = \"abc\"\n[tools]\nnode = \"22\"\njwt = \"6\"\ngo = { version = \"1\", install_env = { A = \"abc\" } }\n[settings]\njobs = 2\ngithub_token = \"abc\"\n",
            "[tools]\nnode = \"22\"\njwt = \"6\"\n[tools.go]\nversion = \"1\"\n[settings]\njobs = 2\n",
        )],
    );
}

#[test]
fn pip_and_go() {
    check(
        Pip,
        &[(
            "[global]\nIndex_URL: https://u:p@p.test\nproxy = http://x.test\nextra-index-url = https://a.test\n\n  # old\n  https://b.test/?token=abc\n",
            "[global]\nIndex_URL = https://p.test\nextra-index-url = https://a.test\n    https://b.test/?token=REDACTED\n",
        )],
    );
    check(
        GoEnv,
        &[(
            "GOPROXY=https://a.test,https://u:p@b.test|direct\nGOPRIVATE=*.test\nGOFLAGS=-mod=mod\nGOAUTH=abc\nGOCACHE=/c\n",
            "GOPROXY=https://a.test,https://b.test|direct\nGOPRIVATE=*.test\nGOFLAGS=-mod=mod\n",
        )],
    );
}

#[test]
fn ruby() {
    check(
        Gemrc,
        &[
            (
                ":sources:\n- https://abc@gem.fury.io/me/\n:github: Bearer abc\n:own: abc\ngem: --no-document\n",
                "---\n:sources:\n  - \"https://gem.fury.io/me/\"\ngem: --no-document\n",
            ),
            (
                ":sources:\n- https://g.test\n:own: a: b\n",
                "---\n:sources:\n  - https://g.test\n",
            ),
        ],
    );
    check(
        Bundle,
        &[(
            "BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://u:p@m.test\"\nBUNDLE_MIRROR__CORP__TEST: \"u:p\"\nBUNDLE_G__TEST: \"u:p\"\nBUNDLE_JOBS: \"4\"\n",
            "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://m.test\"\nBUNDLE_JOBS: \"4\"\n",
        )],
    );
}

#[test]
fn git_keeps_only_who_the_user_is() {
    check(
        Git,
        &[
            (
                "[User]\n\tname = Ada L # old\n[url \"https://abc@g.test/\"]\n\tinsteadOf = x\n[http] extraHeader = abc\n[include]\npath = x\n",
                "[User]\nname = Ada L\n",
            ),
            (
                "[other]\nname = abc\n[user \"name\"]\nemail = abc\n[safe]\ndirectory = /a\ndirectory = \"/b\\\n c\"\n",
                "[safe]\ndirectory = /a\ndirectory = \"/b c\"\n",
            ),
        ],
    );
    let latin_1 = b"[user]\nname = Ren\xe9\n";
    assert_eq!(allowed_settings(Git, latin_1).unwrap(), latin_1);
}

#[test]
fn what_the_tool_refuses_is_an_error() {
    for (format, text) in [
        (Cargo, "a = 1\n[build\n"),
        (Git, "[user]\nname = \"a\n"),
        (Pip, "[global]\nindex-url\n"),
        (Yarnrc, "a b\nregistry \"x\n"),
        (YarnrcYml, "a: b\nc: d: e\n"),
    ] {
        let cause = allowed_settings(format, text.as_bytes()).unwrap_err();
        assert!(cause.to_string().starts_with("line 2: "), "{cause}");
    }
}

#[test]
fn certificate_files_are_found() {
    for (format, text) in [
        (
            Npmrc,
            "cafile = \"/ca.pem\"\n;cafile=/old\ncert=inline\nkeyfile=/key\n",
        ),
        (Pip, "[global]\ncert: /ca.pem\nclient-cert = /key\n"),
        (
            Cargo,
            "http.cainfo = '/ca.pem' # ours\n[env]\ncert = '/key'\n",
        ),
        (
            YarnrcYml,
            "httpsCaFilePath: /ca.pem\nhttpsKeyFilePath: /key\n",
        ),
    ] {
        assert_eq!(
            certificate_files(format, text.as_bytes()).unwrap(),
            ["/ca.pem"]
        );
    }
}

#[test]
fn a_command_that_takes_a_secret_is_left_out() {
    let original = "[alias]\nb = 'build --release'\np = 'publish --token abc'\nq = ['publish', '--token', 'abc']\n\
                    [target.x]\nrunner = 'env API_KEY=abc run'\n";
    let copy = String::from_utf8(allowed_settings(Cargo, original.as_bytes()).unwrap()).unwrap();
    assert!(
        copy.contains("build --release") && !copy.contains("abc"),
        "{copy}"
    );
}
