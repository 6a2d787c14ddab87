//! The proxy that the host's user has set.

use hyper_util::client::proxy::matcher::Matcher;

/// The rules in `http_proxy` and its kin. A variable that is empty counts as unset, so it does not
/// hide its twin in the other letter case.
pub fn upstream_proxies() -> Matcher {
    // In a CGI program, a request's `Proxy` header becomes `HTTP_PROXY`.
    if std::env::var_os("REQUEST_METHOD").is_some() {
        return Matcher::builder().build();
    }
    Matcher::builder()
        .all(variable("all_proxy"))
        .http(variable("http_proxy"))
        .https(variable("https_proxy"))
        .no(variable("no_proxy"))
        .build()
}

fn variable(name: &str) -> String {
    let spellings = [name.to_ascii_uppercase(), name.to_owned()];
    let mut values = spellings.iter().filter_map(|name| std::env::var(name).ok());
    values.find(|value| !value.is_empty()).unwrap_or_default()
}
