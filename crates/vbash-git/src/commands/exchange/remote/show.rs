//! `git remote show NAME`

use std::collections::BTreeMap;

use crate::commands::exchange::reachable::commit_behind;
use crate::commands::exchange::refspec::Refspec;
use crate::commands::exchange::transport::{Address, Listing};
use crate::commands::exchange::{fetch, ls_remote};
use crate::prelude::*;
use crate::refs::without_category;

/// Lines by their first column. Each has the rest of its text.
#[derive(Default)]
struct Table {
    rows: BTreeMap<Vec<u8>, Vec<u8>>,
    lease: Lease,
}

impl Table {
    fn add(&mut self, name: &[u8], rest: Vec<u8>) -> Result<()> {
        tick()?;
        self.lease.grow(name.len() + rest.len() + 100)?;
        self.rows.insert(name.to_vec(), rest);
        Ok(())
    }

    fn width(&self) -> usize {
        self.rows.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// `nouns` are for one row and for several.
    fn print(&self, out: &Output, nouns: [&str; 2], title_end: &str) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(
            out,
            "  {}{title_end}:",
            nouns[usize::from(self.rows.len() > 1)]
        )?;
        let width = self.width();
        for (name, rest) in &self.rows {
            out.line(&bytes!["    ", padded(name, width), " ", rest])?;
        }
        Ok(())
    }
}

fn padded(name: &[u8], width: usize) -> Vec<u8> {
    bytes![name, " ".repeat(width - name.len())]
}

pub fn show(repo: &Repo, name: &[u8]) -> Result<()> {
    let out = &repo.cx.out;
    if repo.config.get(bytes!["remote.", name, ".push"]).is_some() {
        return Err(fatal!(
            "showing a remote that has push refspecs is not supported"
        ));
    }
    let listing = ls_remote::list(repo, name, &[b"refs/".into()])?;
    out.line(&bytes!["* remote ", name])?;
    out.line(&bytes![
        "  Fetch URL: ",
        Address::of_remote(&repo.config, name).url
    ])?;
    for address in Address::for_pushing(&repo.config, name) {
        out.line(&bytes!["  Push  URL: ", address.url])?;
    }
    let head = listing
        .head_branch()
        .filter(|_| listing.unborn_branch.is_none());
    out.line(&bytes![
        "  HEAD branch: ",
        head.map_or(&b"(unknown)"[..], without_category)
    ])?;
    remote_branches(repo, name, &listing)?.print(out, ["Remote branch", "Remote branches"], "")?;
    pulled(repo, name)?.print(
        out,
        ["Local branch", "Local branches"],
        " configured for 'git pull'",
    )?;
    pushed(repo, &listing)?.print(
        out,
        ["Local ref", "Local refs"],
        " configured for 'git push'",
    )
}

fn remote_branches(repo: &Repo, name: &[u8], listing: &Listing) -> Result<Table> {
    let specs = Refspec::configured(repo, name)?;
    let mut table = Table::default();
    for theirs in listing.references.iter() {
        tick()?;
        let Some(ours) = specs
            .iter()
            .find_map(|spec| spec.destination_of(&theirs.name))
        else {
            continue;
        };
        let state = match repo.refs.get(ours)? {
            _ if specs.iter().any(|spec| spec.excludes(&theirs.name)) => b"skipped".to_vec(),
            Some(_) => b"tracked".to_vec(),
            None => bytes!["new (next fetch will store in remotes/", name, ")"],
        };
        table.add(
            theirs
                .name
                .strip_prefix(b"refs/heads/")
                .unwrap_or(&theirs.name),
            state,
        )?;
    }
    for stale in fetch::stale_references(repo, name, listing)?.iter() {
        table.add(stale, b"stale (use 'git remote prune' to remove)".into())?;
    }
    Ok(table)
}

fn pulled(repo: &Repo, name: &[u8]) -> Result<Table> {
    let mut table = Table::default();
    for key in super::keys_naming(repo, name) {
        let Some(section) = key.strip_suffix(b".remote") else {
            continue;
        };
        let Some(upstream) = repo.config.get(bytes![section, ".merge"]) else {
            continue;
        };
        let rebases = repo.config.is_on(&format!("{}.rebase", section.as_bstr()));
        let verb = if rebases {
            "rebases onto"
        } else {
            "merges with"
        };
        let branch = &section["branch.".len()..];
        table.add(branch, bytes![verb, " remote ", without_category(upstream)])?;
    }
    // The verbs are aligned at their ends.
    if table.rows.values().any(|rest| rest.starts_with(b"rebases")) {
        for rest in table
            .rows
            .values_mut()
            .filter(|rest| rest.starts_with(b"merges"))
        {
            rest.insert(0, b' ');
        }
    }
    Ok(table)
}

fn pushed(repo: &Repo, listing: &Listing) -> Result<Table> {
    let mut table = Table::default();
    for ours in repo.refs.list(b"refs/heads/")?.iter() {
        tick_bytes(16 * listing.references.len())?;
        let Some(theirs) = listing.get(&ours.name) else {
            continue;
        };
        let state = match commit_behind(&repo.store, theirs.id)? {
            Some(id) if id == ours.id => "up to date",
            Some(id) if repo.is_ancestor(id, ours.id)? => "fast-forwardable",
            _ => "local out of date",
        };
        table.add(without_category(&ours.name), state.into())?;
    }
    let width = table.width();
    for (name, state) in &mut table.rows {
        *state = bytes!["pushes to ", padded(name, width), " (", state, ")"];
    }
    Ok(table)
}
