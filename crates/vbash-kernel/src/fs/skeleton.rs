//! The files of a new sandbox.

use jiff::Timestamp;

use super::inode::{Body, Directory, Entry, Ino, Inode, Role};
use super::tree::{ROOT, Tree};
use crate::USER_ID;
use crate::io::Device;

/// The owner of what the user may not change: root.
const SYSTEM: u32 = 0;

impl Tree {
    /// `/` belongs to the user, so that a script can make `/data` or `/usr/local/bin` without
    /// ceremony.
    pub(crate) fn skeleton(user: &str, now: Timestamp) -> Self {
        let directory = |role| {
            Body::Directory(Directory {
                role,
                ..Directory::default()
            })
        };
        let symlink = |target: &str| Body::Symlink(target.as_bytes().into());
        let mut tree = Self::default();
        // The first inode is the root, which is its own `..`.
        tree.allocate(Inode {
            links: 2,
            ..Inode::new(directory(Role::Plain), 0o755, now)
        });
        let mut add = |parent: Ino, name: &str, body: Body, mode: u32, owner: u32| {
            let ino = tree.allocate(Inode {
                owner,
                ..Inode::new(body, mode, now)
            });
            let is_listed = parent != ROOT || !matches!(name, "bin" | "usr");
            tree.attach(parent, name.as_bytes(), Entry { ino, is_listed }, now)
                .expect("the parent was just made");
            ino
        };

        let dev = add(ROOT, "dev", directory(Role::Plain), 0o755, SYSTEM);
        for (name, device) in Device::NAMED {
            add(dev, name, Body::Device(device), 0o666, SYSTEM);
        }
        add(dev, "fd", directory(Role::Descriptors), 0o555, SYSTEM);
        for (name, target) in [("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")] {
            add(dev, name, symlink(target), 0o777, SYSTEM);
        }
        let home = add(ROOT, "home", directory(Role::Plain), 0o755, USER_ID);
        add(home, user, directory(Role::Plain), 0o755, USER_ID);
        add(ROOT, "tmp", directory(Role::Plain), 0o1777, USER_ID);
        let usr = add(ROOT, "usr", directory(Role::Plain), 0o755, USER_ID);
        add(usr, "bin", directory(Role::Programs), 0o755, SYSTEM);
        add(ROOT, "bin", symlink("usr/bin"), 0o777, SYSTEM);
        tree
    }
}
