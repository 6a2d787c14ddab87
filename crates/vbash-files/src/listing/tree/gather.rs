//! Reads the files that `tree` lists.

use std::cmp::Ordering;

use hashbrown::HashSet;
use vbash_kernel::or_unwind;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};
use vbash_toolkit::version::compare_versions;

use super::Node;
use super::options::{Order, Settings};
use crate::search::ignores::{Ignores, Sources};

const UNREADABLE: &str = "error opening dir";
/// It also bounds how deep the nodes of a list nest.
const MAX_LISTED_PATH: usize = 4096;

pub(super) struct Gatherer<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    root: &'a [u8],
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
    ignores: Ignores<'a>,
    entered: HashSet<(u64, u64)>,
}

impl Gatherer<'_> {
    pub(super) fn gather(cx: &Context, settings: &Settings, root: &[u8]) -> Result<Node> {
        let options = glob::Options {
            utf8: cx.is_utf8(),
            ignore_case: settings.ignores_case,
            ..Default::default()
        };
        let compile = |patterns: &[Vec<u8>]| -> Result<Vec<Pattern>> {
            patterns
                .iter()
                .flat_map(|any| any.split_str("|"))
                .map(|glob| Pattern::new(glob, options))
                .collect()
        };
        let gitignore = settings.heeds_gitignore || !settings.ignore_files.is_empty();
        let sources = Sources {
            gitignore,
            explicit: settings.ignore_files.clone(),
            ..Sources::default()
        };
        let (included, excluded) = (compile(&settings.included)?, compile(&settings.excluded)?);
        let ignores = Ignores::new(cx, &sources, root)?;
        let mut gatherer = Gatherer {
            cx,
            settings,
            root,
            included,
            excluded,
            ignores,
            entered: HashSet::new(),
        };
        let mut node = Node {
            name: root.to_vec(),
            is_dir: true,
            ..Node::default()
        };
        if settings.reads_lists {
            read_list(cx, &mut node)?;
        } else {
            node.metadata = cx.stat(root).optional()?;
            node.is_dir = node.metadata.as_ref().is_some_and(Metadata::is_dir);
            node.size = node.metadata.as_ref().map_or(0, |file| file.size);
        }
        gatherer.enter(&mut node, b"", 0, false).map(|()| node)
    }

    /// `is_matched` tells that a directory above matched `-P`.
    fn enter(
        &mut self,
        node: &mut Node,
        relative: &[u8],
        depth: usize,
        is_matched: bool,
    ) -> Result<()> {
        let settings = self.settings;
        if !settings.reads_lists && !self.read_directory(node, relative, depth)? {
            node.remark = Some(UNREADABLE.into());
            if node.is_dir || node.metadata.is_none() {
                self.cx.set_status(2);
            }
            return Ok(());
        }
        let (entries, lease) = std::mem::take(&mut node.children).into_parts();
        node.children.hold(lease);
        for entry in entries {
            if self.admits(
                &entry,
                &path::join(relative, &entry.name),
                depth + 1,
                is_matched,
            )? {
                node.children.push(entry)?;
            }
        }
        if let Some(count) = settings
            .max_entries
            .filter(|&most| node.children.len() > most)
            .map(|_| node.children.len())
        {
            node.remark = Some(format!(
                "{count} entries exceeds filelimit, not opening dir"
            ));
            node.children.clear();
        }
        node.children
            .sort_by(|a, b| or_unwind(tick().map(|()| self.compare(a, b))));
        let device = node
            .metadata
            .as_ref()
            .map(|file| file.device)
            .filter(|_| settings.stays_on_device);
        for child in node.children.iter_mut().filter(|child| child.is_dir) {
            let target = child.link.as_ref().and_then(|(_, target)| target.as_ref());
            let is_elsewhere = device
                .zip(target.or(child.metadata.as_ref()))
                .is_some_and(|(own, file)| own != file.device);
            if settings.max_depth == Some(depth + 1)
                || is_elsewhere
                || target.is_some() && !settings.follows_links
            {
                child.children.clear();
            } else if target.is_some_and(|file| self.entered.contains(&(file.device, file.inode))) {
                child.remark = Some("recursive, not followed".into());
            } else {
                let (path, is_matched) = (
                    path::join(relative, &child.name),
                    is_matched || self.matches_directory(child)?,
                );
                self.enter(child, &path, depth + 1, is_matched)?;
            }
        }
        if settings.prunes && !settings.only_directories {
            let is_wanted = |child: &Node| {
                !child.is_dir
                    || !child.children.is_empty()
                    || or_unwind(self.matches_directory(child))
            };
            node.children.retain(is_wanted);
        }
        if settings.sums_sizes {
            node.size = node
                .children
                .iter()
                .fold(node.size, |sum, child| sum.saturating_add(child.size));
        }
        Ok(())
    }

    /// Fills in the children, and tells whether that was possible.
    fn read_directory(&mut self, node: &mut Node, relative: &[u8], depth: usize) -> Result<bool> {
        let (cx, directory) = (self.cx, path::join(self.root, relative));
        let Some(entries) = cx.read_dir(&directory).optional()? else {
            return Ok(false);
        };
        self.ignores.enter(relative, depth, None)?;
        if self.settings.follows_links {
            self.entered.extend(
                cx.stat(&directory)
                    .optional()?
                    .map(|file| (file.device, file.inode)),
            );
        }
        for entry in entries.iter() {
            let path = path::join(&directory, &entry.name);
            let Some(metadata) = cx.lstat(&path).optional()? else {
                continue;
            };
            let link = if metadata.is_symlink() {
                Some((cx.read_link(&path)?, cx.stat(&path).optional()?))
            } else {
                None
            };
            let is_dir =
                metadata.is_dir() || matches!(&link, Some((_, Some(target))) if target.is_dir());
            node.children.hold(Lease::new(
                entry.name.len() + link.as_ref().map_or(0, |(target, _)| target.len()),
            )?);
            let (name, size) = (entry.name.clone(), metadata.size);
            node.children.push(Node {
                name,
                size,
                metadata: Some(metadata),
                link,
                is_dir,
                ..Node::default()
            })?;
        }
        Ok(true)
    }

    fn admits(&self, node: &Node, relative: &[u8], depth: usize, is_matched: bool) -> Result<bool> {
        let settings = self.settings;
        let is_entered = node.is_dir && (node.link.is_none() || settings.follows_links);
        Ok((settings.shows_hidden || !node.name.starts_with(b"."))
            && (node.is_dir || !settings.only_directories)
            && !matches_any(&self.excluded, node)?
            && (is_entered
                || is_matched
                || self.included.is_empty()
                || matches_any(&self.included, node)?)
            && self.ignores.verdict(relative, relative, depth, node.is_dir) != Some(true))
    }

    fn matches_directory(&self, node: &Node) -> Result<bool> {
        Ok(self.settings.matches_directories && matches_any(&self.included, node)?)
    }

    fn compare(&self, a: &Node, b: &Node) -> Ordering {
        let by_key = match self.settings.order {
            Order::Name => Ordering::Equal,
            Order::Version => compare_versions(&a.name, &b.name),
            Order::Size => b.size.cmp(&a.size),
            Order::Time(time) => {
                let seconds = |node: &Node| {
                    node.metadata
                        .as_ref()
                        .and_then(|file| time.of(file))
                        .map(|time| time.as_second())
                };
                seconds(a).cmp(&seconds(b))
            }
        };
        let by_key = by_key.then_with(|| a.name.cmp(&b.name));
        let is_late = |node: &Node| {
            self.settings
                .directories_first
                .map(|first| first != node.is_dir)
        };
        is_late(a)
            .cmp(&is_late(b))
            .then(if self.settings.is_reversed {
                by_key.reverse()
            } else {
                by_key
            })
    }
}

/// A pattern that ends in a slash is for directories.
fn matches_any(patterns: &[Pattern], node: &Node) -> Result<bool> {
    for pattern in patterns {
        if pattern.matches(&node.name)?
            || node.is_dir && pattern.matches(&path::join(&node.name, b""))?
        {
            return Ok(true);
        }
    }
    tick().map(|()| false)
}

fn read_list(cx: &Context, root: &mut Node) -> Result<()> {
    let mut input = cx
        .input(if root.name == b"." { b"-" } else { &root.name })
        .context(|| quote(&root.name))?;
    while let Some(line) = input.line()? {
        let path = line.trim_end_with(|c| c == '\n' || c == '\r');
        if path.len() > MAX_LISTED_PATH {
            return Err(Errno::NameTooLong.into());
        }
        let mut node = &mut *root;
        for name in path::components(path) {
            node.is_dir = true;
            tick_bytes(node.children.len())?;
            let known = node.children.iter().rposition(|child| child.name == name);
            if known.is_none() {
                node.children.hold(Lease::new(name.len())?);
                node.children.push(Node {
                    name: name.to_vec(),
                    ..Node::default()
                })?;
            }
            let index = known.unwrap_or(node.children.len() - 1);
            node = &mut node.children[index];
        }
        node.is_dir |= path.ends_with(b"/");
    }
    Ok(())
}
