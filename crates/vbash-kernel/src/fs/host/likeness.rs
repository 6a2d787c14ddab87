//! Whether one host file can take another's place unnoticed.

use super::HostName;

impl HostName {
    /// Whether both files have the same owner, group, mode and extended attributes, which include
    /// access lists. It is false if that cannot be told.
    pub(in crate::fs) fn has_attributes_of(&self, other: &Self) -> bool {
        match (attributes(self), attributes(other)) {
            (Some(mine), Some(theirs)) => mine == theirs,
            _ => false,
        }
    }
}

#[cfg(target_os = "linux")]
#[derive(PartialEq)]
struct Attributes {
    owner: u32,
    group: u32,
    mode: u32,
    extended: std::collections::BTreeMap<std::ffi::OsString, Vec<u8>>,
}

#[cfg(target_os = "linux")]
fn attributes(name: &HostName) -> Option<Attributes> {
    use cap_std::fs::MetadataExt;
    use xattr::FileExt;

    let (file, metadata) = name.open_regular(crate::Open::READ, true).ok()?;
    let file = file.into_std();
    let names = match file.list_xattr() {
        Err(error) if error.kind() == std::io::ErrorKind::Unsupported => Vec::new(),
        listed => listed.ok()?.collect(),
    };
    let mut extended = std::collections::BTreeMap::new();
    for name in names {
        let value = file.get_xattr(&name).ok()??;
        extended.insert(name, value);
    }
    Some(Attributes {
        owner: metadata.uid(),
        group: metadata.gid(),
        mode: metadata.mode(),
        extended,
    })
}

#[cfg(not(target_os = "linux"))]
fn attributes(_name: &HostName) -> Option<()> {
    None
}
