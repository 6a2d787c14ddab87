//! The variables that lead programs to the proxy.

use sandbox_core::Network;

use super::{PROXY_PORT, loopback_grants};
use crate::environment::{Variables, variable};
use crate::jvm;

/// What programs reach without the proxy, unless it must tell the host's servers from the sandbox's own.
pub(super) const LOOPBACK_NAMES: &str = "localhost,127.0.0.1,::1";

const PROXY_NAMES: &[&str] = &[
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    // Yarn 2 and later read no others.
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

/// The variables that lead programs to the proxy of [`Gateway::inside`](super::Gateway::inside).
///
/// They go on top of others with [`jvm::extend`], which keeps the user's own options for Java.
pub fn proxy_variables(network: &Network) -> Variables {
    variables_for(PROXY_PORT, reached_directly(network))
}

/// The system properties that lead Java to the same proxy.
pub fn java_proxy_properties(network: &Network) -> Vec<(&'static str, String)> {
    java_properties(PROXY_PORT, reached_directly(network))
}

fn reached_directly(network: &Network) -> &'static str {
    if loopback_grants(network).is_empty() {
        LOOPBACK_NAMES
    } else {
        ""
    }
}

pub(super) fn variables_for(port: u16, direct: &str) -> Variables {
    let url = format!("http://127.0.0.1:{port}");
    let mut variables = Variables::new();
    variables.extend(PROXY_NAMES.iter().map(|name| variable(name, &url)));
    variables.extend([
        variable("no_proxy", direct),
        variable("NO_PROXY", direct),
        variable("NODE_USE_ENV_PROXY", "1"),
    ]);
    for (name, value) in java_properties(port, direct) {
        jvm::set_property(&mut variables, jvm::BUILD_TOOLS, name, &value);
    }
    variables
}

fn java_properties(port: u16, direct: &str) -> Vec<(&'static str, String)> {
    let mut properties = vec![
        ("http.proxyHost", "127.0.0.1".to_owned()),
        ("http.proxyPort", port.to_string()),
        ("https.proxyHost", "127.0.0.1".to_owned()),
        ("https.proxyPort", port.to_string()),
        // Without these, Maven 3.9 and Maven 4 ignore the ones above.
        ("aether.connector.http.useSystemProperties", "true".into()),
        ("aether.transport.apache.useSystemProperties", "true".into()),
    ];
    // Java skips the proxy for all of the loopback, unless this is empty.
    if direct.is_empty() {
        properties.push(("http.nonProxyHosts", String::new()));
    }
    properties
}
