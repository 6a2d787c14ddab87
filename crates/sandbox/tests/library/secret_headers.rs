//! Secret headers, as an embedder gives them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use sandbox::{Backend, Builder, Config, Denial, Error, Key, Permissions, Sandbox, SecretHeader};
use serde_json::json;

use crate::{assert_mentions, from_json, printed};

/// Starts a server that answers `yes` to a request with the token, and `no` to any other.
fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let has_token = head.contains("fake-secret");
            let answer = if has_token { "yes" } else { "no" };
            let _ = write!(client, "HTTP/1.0 200 OK\r\n\r\n{answer}");
        }
    });
    address
}

fn a_token_for_reading_goes_with_no_write(backend: Backend) {
    let address = serve();
    let config = Config::new().backend(backend).env("A", &address);
    let config = config.allow_net_out(address.parse().unwrap());
    let token = SecretHeader::new(&address, "Authorization", "fake-secret").unwrap();
    let builder = Builder::new(config, Permissions::all());

    let mut unlimited = builder.clone().secret(token.clone()).open().unwrap();
    assert_eq!(printed(&mut unlimited, "curl -s -X PUT $A/npm/a"), "yes");

    let mut sandbox = builder.secret(token.for_reading("/npm")).open().unwrap();
    assert_eq!(printed(&mut sandbox, "curl -s $A/npm/@a%2fb"), "yes");
    for request in [
        "$A/npm-admin",
        "$A/npm/..%2fadmin",
        "$A/npm/a?_method=PUT",
        "$A/npm/a -H 'X-HTTP-Method-Override: PUT'",
        "$A/npm/-/npm/v1/security/advisories/bulk -X POST",
    ] {
        assert_eq!(printed(&mut sandbox, &format!("curl -s {request}")), "no");
        assert_eq!(sandbox.denials(), [], "{request}");
    }
    let publish = "curl -s -X PUT $A/npm/a $A/npm/b";
    assert_eq!(printed(&mut sandbox, publish), "nono");
    assert!(matches!(sandbox.denials(), [Denial::ReadOnlyToken { .. }]));

    let policy = sandbox.policy();
    let snapshot = sandbox.snapshot().unwrap();
    let shown = format!("{policy:?} {} {}", json!(policy), snapshot.escape_ascii());
    assert!(!shown.contains("fake-secret"));
}

#[test]
fn a_token_for_reading_holds_on_virtual() {
    a_token_for_reading_goes_with_no_write(Backend::Virtual);
}

#[cfg(target_os = "linux")]
#[test(needs = [LANDLOCK, system("curl")])]
fn a_token_for_reading_holds_on_landlock() {
    a_token_for_reading_goes_with_no_write(Backend::Landlock);
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, system("curl")])]
fn a_token_for_reading_holds_on_bwrap() {
    a_token_for_reading_goes_with_no_write(Backend::Bwrap);
}

#[test]
fn a_tenant_cannot_send_the_hosts_variables() {
    let address = serve();
    let header = |name: &str| json!([format!("{address} {name}: ${{FAKE_TOKEN}}")]);
    let own = from_json(json!({"allow-net-out": [address], "secret-header": header("Mine")}));
    let permissions = Permissions::up_to(&own);
    let mut sandbox = Config::new()
        .over(own.clone())
        .open(permissions.clone())
        .unwrap();
    assert_eq!(printed(&mut sandbox, &format!("curl -s {address}")), "yes");

    let tenant = from_json(json!({"secret-header": header("Echoed")}));
    let refusal = tenant.over(own).open(permissions).unwrap_err();
    assert!(matches!(
        refusal,
        Error::NotPermitted {
            key: Key::SecretHeader,
            ..
        }
    ));
}

#[test]
fn a_bad_file_of_roots_is_named() {
    let builder = Builder::new(Config::new(), Permissions::all());
    let error = builder.trust_roots("Cargo.toml").open().unwrap_err();
    assert_mentions(error, "the certificates in Cargo.toml");
}
