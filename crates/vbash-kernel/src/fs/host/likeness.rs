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
    extended: std::collections::BTreeMap<Vec<u8>, Vec<u8>>,
}

#[cfg(target_os = "linux")]
fn attributes(name: &HostName) -> Option<Attributes> {
    use cap_std::fs::MetadataExt;
    use rustix::fs::{fgetxattr, flistxattr};

    /// Linux's limit, on the list of names and on each value.
    const MAX_SIZE: usize = 64 << 10;

    let (file, metadata) = name.open_regular(crate::Open::READ, true).ok()?;
    let mut names = vec![0; MAX_SIZE];
    let len = match flistxattr(&file, &mut names[..]) {
        Err(rustix::io::Errno::NOTSUP) => 0,
        listed => listed.ok()?,
    };
    let mut extended = std::collections::BTreeMap::new();
    for name in names[..len].split(|&byte| byte == 0) {
        if !name.is_empty() {
            let mut value = vec![0; MAX_SIZE];
            let len = fgetxattr(&file, name, &mut value[..]).ok()?;
            extended.insert(name.to_vec(), value[..len].to_vec());
        }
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
