//! Which hosts a package manager is granted.

use std::collections::BTreeSet;

use sandbox_core::HostPattern;

use super::ecosystem::{Ecosystem, download_hosts};
use super::found::Registry;
use super::source::Owner;

/// What package managers may reach.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hosts {
    /// Their registries, and the hosts that those download from.
    pub granted: Vec<HostPattern>,
    /// What the project's settings have come to name since they were last trusted. These are not granted.
    pub untrusted: Vec<HostPattern>,
}

impl Hosts {
    pub(super) fn new(
        ecosystem: &Ecosystem,
        registries: &[Registry],
        trusted: &BTreeSet<String>,
    ) -> Self {
        let mut granted = BTreeSet::new();
        let mut untrusted = BTreeSet::new();
        let mut main = None;
        for registry in registries {
            let host = registry.address.host.to_string();
            // Even if it is not granted, the tool must not turn to the public one.
            if registry.is_main {
                main.get_or_insert(registry.address.name());
            }
            if registry.owner == Owner::Project && !trusted.contains(&host) {
                untrusted.insert(host);
                continue;
            }
            granted.insert(host);
            granted.extend(over_https(download_hosts(registry.address.name())));
        }
        if main.is_none_or(|name| ecosystem.public.contains(&name)) {
            granted.extend(over_https(ecosystem.public));
            for name in ecosystem.public {
                granted.extend(over_https(download_hosts(name)));
            }
        }
        granted.extend(over_https(ecosystem.always));
        Self {
            untrusted: patterns(untrusted.difference(&granted)),
            granted: patterns(granted.iter()),
        }
    }
}

fn over_https(names: &[&str]) -> impl Iterator<Item = String> {
    names.iter().map(|name| format!("{name}:443"))
}

fn patterns<'a>(hosts: impl Iterator<Item = &'a String>) -> Vec<HostPattern> {
    hosts.filter_map(|host| host.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::address::Address;
    use super::super::ecosystem::manager;
    use super::*;

    fn granted(tool: &str, main: Option<&str>) -> String {
        let registries = Vec::from_iter(main.map(|url| Registry {
            address: Address::parse(url).unwrap(),
            owner: Owner::User,
            file: None,
            has_variables: false,
            is_main: true,
        }));
        let (_, ecosystem) = manager(tool).unwrap();
        let hosts = Hosts::new(ecosystem, &registries, &BTreeSet::new());
        let names = Vec::from_iter(hosts.granted.iter().map(ToString::to_string));
        names.join(" ").replace(":443", "")
    }

    #[test]
    fn a_registry_comes_with_its_download_hosts_unless_it_is_replaced() {
        let public = "proxy.golang.org storage.googleapis.com sum.golang.org";
        assert_eq!(granted("go", None), public);
        assert_eq!(granted("go", Some("https://proxy.golang.org")), public);
        assert_eq!(
            granted("go", Some("http://a.test")),
            "a.test:80 sum.golang.org"
        );
        let github = granted("npx", Some("https://npm.pkg.github.com"));
        assert!(github.contains("pkg-npm.githubusercontent.com") && !github.contains("npmjs"));
    }
}
