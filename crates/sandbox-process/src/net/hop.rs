//! The headers that speak of one connection, and so stop at a proxy.

use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};

const HOP_HEADERS: [&str; 5] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "upgrade",
];
/// Without these the body would be misread, so `Connection` cannot remove them.
const BODY_HEADERS: [&str; 3] = ["content-encoding", "content-length", "transfer-encoding"];

pub(super) fn remove_hop_headers(headers: &mut HeaderMap) {
    let lists = headers.get_all(header::CONNECTION).iter();
    let named: Vec<HeaderName> = lists
        .flat_map(|list| list.as_bytes().split(|&byte| byte == b','))
        .filter_map(|name| HeaderName::from_bytes(name.trim_ascii()).ok())
        .filter(|name| !BODY_HEADERS.contains(&name.as_str()))
        .collect();
    for name in named {
        headers.remove(name);
    }
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

/// Asks for, or agrees to, a switch to `protocol` on the next connection.
pub(super) fn add_upgrade(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, protocol);
}

pub(super) fn is_web_socket(protocol: &HeaderValue) -> bool {
    protocol.as_bytes().eq_ignore_ascii_case(b"websocket")
}
