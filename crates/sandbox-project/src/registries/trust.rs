//! The registries that a project's own settings may name.
//!
//! A sandboxed command can edit those settings. So what they name is recorded before the first command runs, and
//! anything new must be trusted by the user before it is granted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Remedy, Result};

use super::ecosystem::ECOSYSTEMS;
use super::found::Found;
use super::source::Owner;
use crate::state;

const HEADER: &str = "sandbox registries 1\n";

/// What is trusted in `folders`, which end with the project's root. The first use records it.
pub(super) fn trusted(folders: &[PathBuf]) -> Result<BTreeSet<String>> {
    // Version 0.1.0 kept a record for each folder that a shim ran in.
    let mut records = Vec::new();
    for folder in folders {
        records.extend(load(folder)?);
    }
    if records.is_empty() {
        return trust(folders);
    }
    Ok(records.into_iter().flatten().collect())
}

/// Trusts what the settings in `folders` name now, and gives that.
pub(super) fn trust(folders: &[PathBuf]) -> Result<BTreeSet<String>> {
    let Some((root, below)) = folders.split_last() else {
        return Ok(BTreeSet::new());
    };
    let named = named_in(folders);
    let mut hosts = named.clone();
    // What another subfolder names cannot be seen from here.
    hosts.extend(load(root).unwrap_or_default().into_iter().flatten());
    let lines: String = hosts.iter().map(|host| format!("{host}\n")).collect();
    let record = [HEADER, &lines].concat();
    state::store(&record_path(root)?, record.as_bytes())?;
    for folder in below.iter().filter(|folder| load(folder).is_err()) {
        state::store(&record_path(folder)?, HEADER.as_bytes())?;
    }
    Ok(named)
}

fn named_in(folders: &[PathBuf]) -> BTreeSet<String> {
    let mut hosts = BTreeSet::new();
    for ecosystem in ECOSYSTEMS {
        // Pnpm reads the most files.
        let mut found = Found::new("pnpm", folders);
        (ecosystem.read)(&mut found);
        found
            .registries
            .retain(|registry| registry.owner == Owner::Project);
        hosts.extend(
            found
                .registries
                .iter()
                .map(|registry| registry.address.host.to_string()),
        );
    }
    hosts
}

fn record_path(folder: &Path) -> Result<PathBuf> {
    state::state_path("registries", folder)
}

fn load(folder: &Path) -> Result<Option<BTreeSet<String>>> {
    let record = state::load(&record_path(folder)?)?;
    record.map(|record| parse(&record)).transpose()
}

fn parse(record: &[u8]) -> Result<BTreeSet<String>> {
    let text = String::from_utf8_lossy(record);
    let Some(lines) = text.strip_prefix(HEADER) else {
        let reason = "the list of trusted registries is damaged";
        return Err(Error::refused(reason, Remedy::TrustRegistries));
    };
    Ok(lines.lines().map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_the_first_format_is_read() {
        let hosts = parse(b"sandbox registries 1\na.test:443\n").unwrap();
        assert_eq!(hosts, ["a.test:443".to_owned()].into());
        assert!(parse(b"a.test:443\n").is_err());
    }
}
