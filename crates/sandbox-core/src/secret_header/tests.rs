use super::*;

fn token(host: &str, value: &str) -> SecretHeader {
    SecretHeader::new(host, "Authorization", value).unwrap()
}

fn request<'a>(method: &'a str, target: &'a str) -> Outgoing<'a> {
    Outgoing {
        host: "a.test",
        port: 8443,
        is_encrypted: true,
        method,
        target,
        header_names: &[],
        content_types: &[],
    }
}

fn values<'a>(secrets: &'a [SecretHeader], request: Outgoing<'_>) -> Vec<&'a str> {
    let headers = SecretHeader::choose(secrets, &request).headers;
    headers.into_iter().map(|it| it.expose_value()).collect()
}

#[test]
fn a_token_for_reading_stays_below_its_path() {
    let secrets = [token("a.test", "x").for_reading("/g%2Fp/npm/")];
    for target in [
        "/g%2Fp/npm",
        "/g%2fp/npm/",
        "/g%2Fp/npm/@scope%2fname?write=true",
        "/g%2Fp/npm//a/-/a-1..2.tgz",
    ] {
        assert_eq!(values(&secrets, request("GET", target)), ["x"], "{target}");
    }
    for end in [
        "x",
        ";x/a",
        "%2fa",
        "/../a",
        "/a/..",
        "/%2e%2E/a",
        "/..%2fa",
        "/a%2f..%2f..%2fb",
        "/%252e%252e/a",
        "/..;/a",
        "/..\\a",
        "/%c0%ae%c0%ae/a",
        "/%u002e%u002e/a",
        "/a?_method=PUT",
        "/a?b=1&%5fMETHOD=PUT",
    ] {
        let target = format!("/g%2Fp/npm{end}");
        assert!(
            values(&secrets, request("GET", &target)).is_empty(),
            "{end}"
        );
    }
    for target in ["/", "//g%2Fp/npm/a", "/g/p/npm/a", "*"] {
        assert!(values(&secrets, request("GET", target)).is_empty());
    }
}

#[test]
fn a_token_for_reading_goes_with_no_write() {
    let secrets = [token("a.test", "x").for_reading("/")];
    assert_eq!(values(&secrets, request("HEAD", "/a")), ["x"]);
    for (method, target, is_told) in [
        ("PUT", "/a", true),
        ("POST", "/legacy/", true),
        ("POST", "/-/npm/v1/security/advisories/bulk", false),
        ("get", "/a", false),
    ] {
        let chosen = SecretHeader::choose(&secrets, &request(method, target));
        assert!(chosen.headers.is_empty(), "{method}");
        assert_eq!(chosen.denial.is_some(), is_told, "{method} {target}");
    }
    for name in ["x-http-method-override", "x_http_method", "upgrade"] {
        let header_names = &[name];
        let overridden = Outgoing {
            header_names,
            ..request("GET", "/a")
        };
        assert!(values(&secrets, overridden).is_empty(), "{name}");
    }
}

#[test]
fn an_audit_counts_as_reading() {
    const JSON: &[&str] = &["application/json"];
    let secrets = [token("a.test", "x").for_reading("/npm")];
    for (start, content_types, is_read) in [
        ("/npm", JSON, true),
        ("/other", JSON, false),
        ("/npm/..", JSON, false),
        ("/npm/upload;", JSON, false),
        ("/npm/upload?", JSON, false),
        ("/npm", &["application/x-www-form-urlencoded"], false),
        ("/npm", &["application/json", "multipart/form-data"], false),
    ] {
        let target = format!("{start}/-/npm/v1/security/advisories/bulk");
        let audit = Outgoing {
            content_types,
            ..request("POST", &target)
        };
        assert_eq!(!values(&secrets, audit).is_empty(), is_read, "{target}");
    }
}

#[test]
fn a_star_stands_for_a_number_and_loses_to_one() {
    let secrets = [
        token("a.test", "own").for_reading("/p/7/npm"),
        token("a.test", "any").for_reading("/p/*/npm"),
    ];
    assert_eq!(values(&secrets, request("GET", "/p/7/npm/a")), ["own"]);
    assert_eq!(values(&secrets, request("GET", "/p/12/npm/a")), ["any"]);
    for target in ["/p/../npm/a", "/p//npm/a", "/p/12/variables"] {
        assert!(values(&secrets, request("GET", target)).is_empty());
    }
}

#[test]
fn an_exception_holds_however_its_path_is_spelled() {
    let secrets = [token("a.test", "x").except("npm/*/auth")];
    for target in ["/npm/r/auth", "/a/NPM/r//./%61uth;x/b?c", "/npm/r%2fauth"] {
        assert!(values(&secrets, request("GET", target)).is_empty());
    }
    for target in ["/npm/r/author", "/npm/r/a?npm/r/auth"] {
        assert_eq!(values(&secrets, request("GET", target)), ["x"]);
    }
}

#[test]
fn the_longest_path_wins() {
    let secrets = [
        token("a.test", "long").for_reading("/a/b"),
        token("a.test", "whole"),
        token("a.test", "short").for_reading("/a"),
        token("a.test", "root").for_reading("/"),
    ];
    for (method, target, value) in [
        ("GET", "/a/b/c", "long"),
        ("GET", "/a/c", "short"),
        ("GET", "/c", "whole"),
        ("PUT", "/a/b/c", "whole"),
    ] {
        assert_eq!(values(&secrets, request(method, target)), [value]);
    }
    assert!(values(&secrets, request("TRACE", "/")).is_empty());
}

#[test]
fn plain_http_needs_a_named_port() {
    let plain = Outgoing {
        is_encrypted: false,
        ..request("GET", "/")
    };
    assert_eq!(values(&[token("a.test:8443", "x")], plain), ["x"]);
    assert!(values(&[token("a.test", "x")], plain).is_empty());
    assert!(values(&[token("a.test:8443", "x").https_only()], plain).is_empty());
}

#[test]
fn a_bad_template_is_refused_without_its_text() {
    for (written, cause) in [
        ("fake-token", "lacks a part"),
        ("Authorization: Bearer fake-token", "must start with a host"),
        ("https://fake-token@a.test X: y", "must start with a host"),
        ("a.test Bearer fake-token", "no colon"),
        ("a.test Bearer fake-token: x", "invalid name"),
        ("a.test Host: fake-token", "reserved"),
        ("a.test X:", "no text"),
        ("a.test X: fake-token\r\nY: z", "line break"),
        ("a.test X: ${fake-token}", "${NAME}"),
        ("a.test X: fake-token ${NO_SUCH_ONE}", "NO_SUCH_ONE"),
    ] {
        let resolved = written.parse().and_then(|it: SecretTemplate| it.resolve());
        let message = resolved.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert!(!message.contains("fake-token"), "{message}");
    }
}
