//! Gives real git the name and the address that the user's own git has in each repository.
//!
//! The conditions of the user's includes are about host paths, so they are judged here. Commands
//! learn only the identities that hold somewhere in their sandbox.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::PathBuf;

use sandbox_guard::git::{Identity, Repository};
use sandbox_guard::{Area, Guards};

use super::config_text::{ConfigText, bytes, pattern};
use super::settings::Settings;
use crate::Layout;

pub(super) const FILE: &str = "identities";

/// Each identity with the `gitdir` pattern under which it holds, if it has one. The last match wins.
type Identities = Vec<(Option<Vec<u8>>, Identity)>;

impl Settings {
    /// Writes them for the repositories that the `areas` hold now.
    pub(in crate::protect) fn set_identities(
        &self,
        guards: &Guards,
        areas: &[Area],
        dot_gits: &BTreeSet<PathBuf>,
        layout: &Layout,
    ) -> io::Result<()> {
        if !guards.policy().shares_git_identity() {
            return Ok(());
        }
        let mut config = ConfigText::default();
        for (place, identity) in find(guards, areas, dot_gits, layout) {
            let mut text = self.text_of(&identity)?;
            if let Some(place) = place {
                text = self.include_if(&[b"gitdir:", &place[..]].concat(), &text)?;
            }
            config.0.extend(text.0);
        }
        self.create(FILE, &config.0)?;
        Ok(())
    }

    fn text_of(&self, identity: &Identity) -> io::Result<ConfigText> {
        let mut whole = ConfigText::default();
        for part in &identity.values {
            let mut text = ConfigText::default();
            text.set(&part.key, &part.value);
            for branch in &part.branches {
                text = self.include_if(&[b"onbranch:", &branch[..]].concat(), &text)?;
            }
            whole.0.extend(text.0);
        }
        Ok(whole)
    }

    /// What includes `text` where the `condition` is met. A job's git may be reading an earlier
    /// file, so each is named after its content.
    fn include_if(&self, condition: &[u8], text: &ConfigText) -> io::Result<ConfigText> {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&text.0);
        let file = self.create(&format!("{FILE}-{digest:016x}"), &text.0)?;
        let mut include = ConfigText::default();
        include.start("includeIf", condition);
        include.add("path", bytes(&file));
        Ok(include)
    }
}

fn find(
    guards: &Guards,
    areas: &[Area],
    dot_gits: &BTreeSet<PathBuf>,
    layout: &Layout,
) -> Identities {
    let mut found = vec![(None, Identity::anywhere(guards))];
    let mut add = |place: Vec<u8>, identity: &Identity| {
        // After an exception, even the usual one must be repeated, since it may lie within that.
        if found.len() > 1 || found[0].1 != *identity {
            found.push((Some(place), identity.clone()));
        }
    };
    for area in areas.iter().filter(|area| area.root().is_dir()) {
        let identity = Identity::within(guards, area.root());
        for guest in layout.guest_paths(area.root()) {
            add([&pattern(&guest)[..], b"/"].concat(), &identity);
        }
    }
    for dot_git in dot_gits {
        let (Some(repository), Some(checkout)) = (Repository::behind(dot_git), dot_git.parent())
        else {
            continue;
        };
        let identity = Identity::of_checkout(guards, checkout);
        for guest in layout.guest_paths(&repository.own) {
            add(pattern(&guest), &identity);
        }
    }
    found
}
