//! What a project's file loses, and what it keeps. Every secret here is made up.

use sandbox_settings::Format::{self, *};
use sandbox_settings::without_tokens;

/// Each case marks what goes as `«this»`, and what is replaced as `«this→that»`. One without marks holds no token.
fn check(format: Format, cases: &[&str]) {
    let mut failures = Vec::new();
    for case in cases {
        let mut original = String::new();
        let mut expected = String::new();
        for part in case.split('»') {
            let (same, change) = part.split_once('«').unwrap_or((part, ""));
            let (old, new) = change.split_once('→').unwrap_or((change, ""));
            original.extend([same, old]);
            expected.extend([same, new]);
        }
        let expected = Ok(case.contains('«').then_some(expected));
        let found = without_tokens(format, original.as_bytes());
        let found = found.map(|clean| clean.map(|clean| String::from_utf8(clean).unwrap()));
        if found != expected {
            failures.push(format!("{case:?}\n  gave {found:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn files_are_known_by_name() {
    for (folder, name, format) in [
        ("app", ".npmrc", Some(Npmrc)),
        ("app", ".yarnrc", Some(Yarnrc)),
        ("app", ".yarnrc.yml", Some(YarnrcYml)),
        ("app", ".bunfig.toml", Some(Bunfig)),
        (".cargo", "config", Some(Cargo)),
        (".bundle", "config", Some(Bundle)),
        ("app", "pip.ini", Some(Pip)),
        ("app", "uv.toml", Some(Uv)),
        ("app", ".gemrc", Some(Gemrc)),
        ("app", "work.gitconfig", Some(Git)),
        ("app", ".lfsconfig", Some(Git)),
        ("app", "config.toml", None),
    ] {
        assert_eq!(Format::of(folder, name), format, "{name}");
    }
}

#[test]
fn npm() {
    check(
        Npmrc,
        &[
            "@auth:registry=https://n.test/\n//n.test/:_authToken=${NPM_TOKEN}\nalways-auth=true\nauth-type=legacy\n",
            "_auth=${A:-${B}}\n_password=\"${P?}\"\n_authToken=\nkeyfile=/k.pem\n//n.test/:username=me\n",
            "# Set your token: see the wiki\n# //n.test/:_authToken=<your token>\n; _authToken=${OLD}\n",
            "registry=https://${USER}:${PASS}@n.test/\ntokenHelper=/bin/get\nfund\n",
            "save-exact=true\n«//n.test/:_authToken=abc\n»fund = false ; why\n",
            "\u{feff}«_AUTH = \"YTpi\"\r\n»a=b\r\n«//n.test/:_password=ab#cd»",
            "«key=\"-----BEGIN PRIVATE KEY-----\\nabc\"\n»cert=\"-----BEGIN CERTIFICATE-----\"\n",
            "«_authToken=${T:-abc123}\n_password=$ecret\n»",
            "«; //n.test/:_authToken=old\n#_password = old\n»a=b« # npm_0123456789abcdefghijABCDEFGHIJ012345»\n",
            "«# 0b5f1a52-7c1e-4a7b-9d55-3f2e8c1d9a10\n»[section]\n«other=ghp_0123456789abcdefghij\n»",
            "registry=https://«me:p@ss@»n.test/\nproxy=«me:pw@»proxy.test:80\n",
            "@a:registry=https://npm.fury.io/«abc→REDACTED»/me/\n//npm.fury.io/me/:always-auth=true\n",
        ],
    );
}

#[test]
fn urls() {
    check(
        Npmrc,
        &[
            "a=https://dl.cloudsmith.io/public/org/repo/\nb=https://pypi.fury.io/me/simple/\n",
            "a=https://pkgs.dev.azure.com/o/0b5f1a52-7c1e-4a7b-9d55-3f2e8c1d9a10/_packaging/\n",
            "a=https://n.test:8080/@scope/pypi-virtual-repository-2024/?format=json\n",
            "a=https://auth.test:4873/x\nb=https://__token__@p.test/\nc=http://[::1]:80/a@b\n",
            "a=https://dl.cloudsmith.io/«abcdef→REDACTED»/org/repo/\n",
            "a=https://www.myget.org/F/f/auth/«0b5f1a52-7c1e-4a7b-9d55-3f2e8c1d9a10→REDACTED»/npm/\n",
            "a=https://n.test/«aB3dE5fG7hJ9kL1mN2pQ→REDACTED»/npm/\n",
            "a=https://n.test/?x=1&token=«abc→REDACTED»&y=2\n",
            "a=https://«me:ab/cd@»n.test/,https://«0123456789abcdef0123@»m.test\n",
        ],
    );
}

#[test]
fn yarn_1() {
    check(
        Yarnrc,
        &[
            "# yarn lockfile v1\nregistry \"https://y.test\"\n\"//y.test/:_authToken\" \"${T}\"\n",
            "\"@a:registry\" \"https://«u:p@»y.test\"\n«\"//y.test/:_authToken\" \"abc\"\n»",
            "«_auth abc\n_password: abc\n//y.test/:_authToken=abc\n# \"_authToken\" \"old\"\n»--add.exact true\n",
        ],
    );
}

#[test]
fn yarn() {
    check(
        YarnrcYml,
        &[
            "",
            "npmAlwaysAuth: true\nnpmAuthToken: \"${NPM_TOKEN:-}\"\nnpmAuthIdent: ${U}:${P}\nhttpsKeyFilePath: k\n",
            "packageExtensions:\n  a@*:\n    dependencies:\n      jsonwebtoken: ^9\n      cookie: '*'\n",
            "# café ☕\r\na: é\r\n«npmAuthToken: 'a''b'\r\n»nodeLinker: pnp # ☕\r\n",
            "npmScopes:\n  a:\n«    npmAuthToken: >-\n      abc\n      def\n»    npmRegistryServer: https://y.test\n",
            "«npmAuthIdent:\n  me:pw\n»a: b\n«npmAuthToken: \"abc\" »# for CI\n",
            "npmRegistries:\n  //y.test:\n    «npmAuthToken: abc→{}»\na:\n",
            "npmScopes: { a: { «npmAuthToken: abc, »x: y«, npmAuthIdent: \"a:b\"» }, b: {«npmAuthToken: c»} }\n",
            "x: &t «abc→\"REDACTED\"»\n«npmAuthToken: *t\n»",
            "a: |\n  https://«u:p@»y.test\nb: «>-\n  x\n  https://u:p@y.test→\"x https://y.test\"»\nc: d\n",
            "x: &t !!str «'a b'→\"REDACTED\"» # c\ny: &u «>-\n  abc→\"REDACTED\"»\n«npmAuthToken: *t\nnpmAuthIdent: *u\n»",
            "a: b\n«  # npmAuthToken: old\n»",
        ],
    );
}

#[test]
fn bun() {
    check(
        Bunfig,
        &[
            "[install.scopes]\nauth = \"https://b.test\"\na = { token = \"$token\", url = \"https://b.test\" }\n",
            "[install.scopes]\n\"@corp\" = { «token = \"abc\", »url = \"https://b.test\" }\n",
            "[install.scopes]\n@corp = { url = 'https://b.test', username = 'me'«, password = 'a', token = 'b'» }\n",
            "[install]\n«registry.token = \"\"\"\nabc\"\"\"\n»registry.url = \"https://«u:p@»b.test\"\n",
        ],
    );
}

#[test]
fn cargo_and_uv() {
    check(
        Cargo,
        &[
            "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n[registries.key]\nindex = \"sparse+https://c.test/\"\n",
            "[alias]\ntoken = \"run -p token\"\n[build]\nrustflags = [\n  \"-C\", # why\n  \"opt-level=3\",\n]\n",
            "[registries.a]\n«token = \"abc\"\n  \"secret-key\" = 'k3.secret.abc'\n# token = \"old\"\n»index = \"x\"\n",
            "[env]\n«API_TOKEN = \"abc\"\n»DB_PASSWORD = { value = «\"abc\"→\"REDACTED\"», force = true }\n",
        ],
    );
    check(
        Uv,
        &[
            "keyring-provider = \"subprocess\"\ncache-keys = [{ file = \"a\" }]\n[[index]]\nauthenticate = \"always\"\n",
            "[[index]]\nurl = \"https://«u:p@»u.test/simple\"\n",
            "index-url = «\"https://u:p\\u0040u.test\"→\"https://u.test\"»\n",
        ],
    );
}

#[test]
fn pip() {
    check(
        Pip,
        &[
            "[global]\nindex-url: https://me@p.test/simple\nclient-cert = /c.pem\n",
            "[global]\nextra-index-url =\n  https://«u:p@»a.test\n«  # https://u:old@a.test\n»  https://b.test\n«password = a\n  b\n»",
        ],
    );
}

#[test]
fn ruby() {
    check(
        Gemrc,
        &[
            "---\n:sources:\n- https://rubygems.org/\n:backtrace: false\ngem: --no-document\n",
            ":sources:\n- https://«abc@»gem.fury.io/me/\n«:github: Bearer abc\n:rubygems_api_key: abc\n:own: 0123456789abcdef0123\n»",
        ],
    );
    check(
        Bundle,
        &[
            "---\nBUNDLE_WITHOUT: \"development:test\"\nBUNDLE_GEM__TEST: \"rspec\"\nBUNDLE_BUILD__PG: \"--with-pg=/x\"\n",
            "BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://m.test\"\nBUNDLE_LOCAL__A___B: \"a/b\"\nBUNDLE_JOBS: 4\n",
            "---\n«BUNDLE_GEMS__CORP__TEST: \"u:p\"\nBUNDLE_GEM__FURY__IO: \"abc\"\nBUNDLE_LOCALHOST: u:p\n»BUNDLE_PATH: \"vendor\"\n",
            "«BUNDLE_HTTPS://G__TEST/: \"u:p\"\n# BUNDLE_A__TEST: \"u:p\"\n»",
        ],
    );
}

#[test]
fn ordinary_git() {
    check(
        Git,
        &[
            "[remote \"a\"]\n\turl = git@host:x\n\turl = ssh://git@h.test:22/x\n\tfetch = +refs/heads/auth:refs/remotes/a/auth2024\n",
            "[remote \"a\"]\nurl = https://user@bitbucket.org/a/b.git\nurl = https://a-long-organisation-name@dev.azure.com/a-long-organisation-name/x\n",
            "[remote \"a\"]\nurl = https://git.test/0123456789abcdef01234567\nurl = https://me%40corp.example.test@h.test/\n",
            "[branch \"fix-auth-token\"]\nmerge = refs/heads/fix-auth-token\ndescription = Fix the token: it expires\n",
            "[branch \"sk-fix-the-login-page-2024\"]\nmerge = refs/heads/pypi-publish-workflow-fix\n",
            "[user]\nsigningkey = 0123456789ABCDEF\n[x]\nbase = 0123456789abcdef0123456789abcdef01234567\n",
            "[credential]\nhelper = store\nhelper =\nusername = me\ncredentialStore = gpg\nuseHttpPath\n",
            "[credential]\nhelper = \"!f() { echo \\\"password=$GH_TOKEN\\\"; }; f\"\nhelper = !gh auth git-credential\n",
            "[lfs \"https://h.test/a.git/info/lfs\"]\naccess = basic\n[core]\naskPass = /bin/ask\nsshCommand = ssh -i ~/.ssh/key -o PasswordAuthentication=no\n",
            "[http]\nsslKey = k.pem\nemptyAuth = true\nextraHeader =\ncookieFile = c\n[alias]\ntoken = log -1\n[sendemail]\nsmtpAuth = PLAIN\n",
        ],
    );
}

#[test]
fn git() {
    check(
        Git,
        &[
            "[http \"https://h.test/\"]\n«\textraheader = AUTHORIZATION: basic YTpi\n»\tsslVerify = true\n",
            "[credential]\n«\thelper = \"!f() { echo password=abc; }; f\"\n»\thelper = store\n",
            "[sendemail]\r\n«smtpPass = a\\\r\nb\r\n»[github]« token = abc»\r\n",
            "[URL \"https://«ghp_0123456789abcdefghij@»h.test/\"]\n\tinsteadOf = https://h.test/\n",
            "[remote \"a\"]\n\turl = https://«oauth2:abc@»h.test/x ; mine\n«#\turl = https://u:old@h.test/x\n»",
            "[alias]\nup = !curl -H 'Authorization: Bearer «abc123def456→REDACTED»' x\n",
            "[http]\nproxy = «u:p@»proxy.test:80\n«; extraHeader = Authorization: Basic YTpi\n»",
        ],
    );
}

#[test]
fn bytes_that_are_not_utf8_stay() {
    for (format, setting) in [
        (Npmrc, "_auth=a"),
        (Cargo, "token='a'"),
        (YarnrcYml, "npmAuthToken: a"),
    ] {
        let text = [b"# caf\xe9\n", setting.as_bytes()].concat();
        assert_eq!(
            without_tokens(format, &text),
            Ok(Some(b"# caf\xe9\n".to_vec()))
        );
    }
}

#[test]
fn a_broken_file_is_refused_only_if_it_may_hold_a_secret() {
    let utf16: String = "_authToken=abc"
        .chars()
        .flat_map(|letter| [letter, '\0'])
        .collect();
    for (format, text, is_refused) in [
        (Cargo, "[build\njobs = 1\n", false),
        (Cargo, "[registry\ntoken = \"abc\"\n", true),
        (YarnrcYml, "a: [\nnpmAuthToken: ${T}\n", false),
        (YarnrcYml, "a: [\nnpmAuthToken: >-\n  abc\n", true),
        (Git, "[remote\nurl = https://u:p@h.test\n", true),
        (Pip, "index-url = https://p.test\n", false),
        (
            Npmrc,
            "key=-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----\n",
            true,
        ),
        (Npmrc, &utf16, true),
    ] {
        let found = without_tokens(format, text.as_bytes());
        assert_eq!(found.ok(), (!is_refused).then_some(None), "{text}");
    }
}
