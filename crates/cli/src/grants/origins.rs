//! Where each grant came from, for `sandbox explain`.

use std::ffi::OsStr;
use std::path::Path;

use sandbox::explain::Subject;
use sandbox::grants::{Entry, Grant, Saved, Scope};
use sandbox::{Allowed, Config, Network, Result, resolve_host_path};

use super::words;

/// Each grant of one sandbox, with its origin in words.
pub struct Origins(Vec<(Grant, String)>);

impl Origins {
    /// `config` is the flags on top of the policy file, with no saved grants yet.
    pub fn new(config: &Config, policy_file: Option<&Path>) -> Result<Self> {
        let in_file = match policy_file {
            Some(path) => grants_of(&Config::load(path)?),
            None => Vec::new(),
        };
        let mut origins = Vec::new();
        for grant in grants_of(config) {
            let origin = match policy_file {
                Some(path) if in_file.contains(&grant) => {
                    format!("from the policy file {}", path.display())
                }
                _ => "from a flag".into(),
            };
            origins.push((grant, origin));
        }
        for entry in Saved::for_config(config)?.iter().flat_map(Saved::entries) {
            origins.push((entry.grant.clone(), origin_of(entry)));
        }
        Ok(Self(origins))
    }

    /// The lines on all grants, or on those that bear on `subject`.
    pub fn lines(&self, subject: Option<&OsStr>) -> Vec<String> {
        let subject = subject.map(Subject::new);
        let mut lines = Vec::new();
        for (grant, origin) in &self.0 {
            if subject.as_ref().is_none_or(|it| bears_on(grant, it)) {
                lines.push(format!("  {} ({origin})", words::of(grant)));
            }
        }
        if !lines.is_empty() {
            lines.insert(0, "grants:".into());
        }
        lines
    }
}

fn origin_of(entry: &Entry) -> String {
    let origin = match entry.scope {
        Scope::Global => "global, saved for all projects",
        Scope::Project(_) => "saved for this project",
    };
    match (&entry.hindrance, entry.in_force()) {
        (None, _) => origin.into(),
        (Some(why), Some(_)) => format!("{origin}, but only for reading, since {why}"),
        (Some(why), None) => format!("{origin}, but not used, since {why}"),
    }
}

fn grants_of(config: &Config) -> Vec<Grant> {
    let mut grants = Vec::new();
    if let Some(Allowed::Only(hosts)) = &config.allow_net_out {
        grants.extend(hosts.iter().cloned().map(Grant::Net));
    }
    for path in &config.allow_read {
        grants.push(Grant::Read(resolve_host_path(path)));
    }
    for path in &config.allow_write {
        grants.push(Grant::Write(resolve_host_path(path)));
    }
    if let Some(Allowed::Only(names)) = &config.allow_env {
        grants.extend(names.iter().cloned().map(Grant::Env));
    }
    grants.extend(config.accept_gap.iter().cloned().map(Grant::Gap));
    if config.allow_git_write {
        grants.push(Grant::GitWrite);
    }
    grants
}

fn bears_on(grant: &Grant, subject: &Subject) -> bool {
    match (grant, subject) {
        (Grant::Net(pattern) | Grant::Token(pattern), Subject::Host(host, port)) => {
            Network::Hosts(vec![pattern.clone()]).allows(host, *port)
        }
        (Grant::Read(root) | Grant::Write(root), Subject::Path(path)) => path.starts_with(root),
        (Grant::GitWrite, Subject::Path(path)) => path.iter().any(|name| name == ".git"),
        (Grant::Env(granted), Subject::Variable(name)) => granted == name,
        _ => false,
    }
}
