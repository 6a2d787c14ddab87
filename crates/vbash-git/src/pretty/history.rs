//! Prints one commit after another, with its changes and the lines of a graph.

use super::{Graph, Layout, Printer, Shown, Style};
use crate::diff::{Change, Changes, DEFAULT_SIMILARITY, DiffOptions, Report};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::refs::LogEntry;
use crate::revision::Step;

/// What is shown of a merge's changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Merges {
    Nothing,
    FirstParent,
    EachParent,
    Combined,
}

pub struct History<'a> {
    repo: &'a Repo<'a>,
    pub printer: Printer<'a>,
    options: &'a DiffOptions,
    merges: Merges,
    pub paths: Pathspec,
    /// The one file that is followed across renames.
    pub followed: Option<Vec<u8>>,
    pub graph: Option<Graph>,
    pub has_shown: bool,
    ends_in_newline: bool,
    pub out: Output,
    /// Whether a first commit is compared with nothing.
    pub shows_root: bool,
    pub header: Header,
    /// A commit without changes is left out.
    pub needs_changes: bool,
    pub patches_only_merges: bool,
}

/// What stands above a commit's changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Header {
    Message,
    Id,
    Nothing,
}

type Logged<'a> = Option<(&'a [u8], usize, &'a LogEntry)>;

impl<'a> History<'a> {
    pub fn new(
        repo: &'a Repo<'a>,
        style: Style,
        options: &'a DiffOptions,
        merges: Merges,
        paths: Pathspec,
    ) -> Result<Self> {
        let printer = Printer::new(repo, style)?;
        Ok(Self {
            repo,
            printer,
            options,
            merges,
            paths,
            followed: None,
            graph: None,
            has_shown: false,
            ends_in_newline: true,
            out: repo.cx.out.clone(),
            shows_root: repo.config.flag("log.showroot")? != Some(false),
            header: Header::Message,
            needs_changes: false,
            patches_only_merges: false,
        })
    }

    pub fn start_graph(&mut self) -> Result<()> {
        self.graph = Some(Graph::new(self.repo, self.printer.palette)?);
        Ok(())
    }

    /// Tells whether anything was shown.
    pub fn show(&mut self, step: &Step, logged: Logged) -> Result<bool> {
        let is_patched = !self.patches_only_merges || step.commit.parents.len() > 1;
        let shows_changes =
            is_patched && !self.options.formats.is_unset() && !self.options.formats.nothing;
        let needs_changes =
            self.needs_changes || self.options.selects_changes() || self.followed.is_some();
        let (parents, shown) = (
            &step.commit.parents,
            Shown {
                step,
                logged,
                against: None,
            },
        );
        let compared: Vec<Option<Id>> = match (&parents[..], self.merges) {
            _ if !shows_changes && !needs_changes => Vec::new(),
            ([], _) if self.shows_root => vec![None],
            ([first], _) | ([first, ..], Merges::FirstParent) => vec![Some(*first)],
            (_, Merges::EachParent) => parents.iter().copied().map(Some).collect(),
            ([_, _, ..], Merges::Combined) if self.followed.is_none() => {
                return self.show_combined(&shown).map(|()| true);
            }
            _ => Vec::new(),
        };
        let mut has_changes = false;
        for &parent in &compared {
            let changes = self.changes([self.repo.tree_of(parent)?, step.commit.tree])?;
            if changes.is_empty() {
                continue;
            }
            has_changes = true;
            self.header(&Shown {
                against: parent.filter(|_| compared.len() > 1),
                ..shown
            })?;
            if !shows_changes && self.options.sets_status {
                self.repo.cx.set_status(1);
            }
            if shows_changes {
                let formats = self.options.formats.resolved();
                if self.printer.layout != Layout::OneLine {
                    self.part_from_changes(if formats.stat && formats.patch {
                        "---"
                    } else {
                        ""
                    })?;
                }
                self.report(self.options)?.show(&changes)?;
            }
        }
        if !has_changes && !needs_changes {
            self.header(&shown)?;
        }
        Ok(has_changes || !needs_changes)
    }

    fn changes(&mut self, trees: [Id; 2]) -> Result<Changes> {
        let Some(path) = self.followed.clone() else {
            let changes = self.options.tree_changes(self.repo, trees, &self.paths)?;
            return self
                .options
                .refine_against(self.repo, changes, Some(trees[0]));
        };
        let mut changes = self.repo.tree_changes(trees, &Pathspec::literal(&path))?;
        if changes.iter().any(|change| change.old.is_none()) {
            changes = self.repo.tree_changes(trees, &Pathspec::default())?;
            changes.retain(|change| change.path == path || change.new.is_none());
        }
        // A rename is followed even if the options do not select it.
        let mut renamed = Buffer::adopt(changes.to_vec())?;
        self.repo.detect_renames(
            &mut renamed,
            self.options.renames.flatten().unwrap_or(DEFAULT_SIMILARITY),
        )?;
        self.followed = Some(
            renamed
                .iter()
                .find(|change| change.path == path)
                .map_or(&path[..], Change::old_path)
                .to_vec(),
        );
        let mut changes = self
            .options
            .refine_against(self.repo, changes, Some(trees[0]))?;
        changes.retain(|change| change.path == path);
        Ok(changes)
    }

    /// Counts are against the first parent. The patch has the files that differ from every parent.
    fn show_combined(&mut self, shown: &Shown) -> Result<()> {
        let (repo, commit, formats) = (
            self.repo,
            &shown.step.commit,
            self.options.formats.resolved(),
        );
        self.header(shown)?;
        self.part_from_changes("")?;
        let trees = commit
            .parents
            .iter()
            .map(|&parent| repo.tree_of(Some(parent)))
            .collect::<Result<Vec<_>>>()?;
        let mut changes = repo.tree_changes([trees[0], commit.tree], &self.paths)?;
        // A path must be selected against every parent.
        for &tree in trees.iter().filter(|_| self.options.selects_changes()) {
            let selected = self
                .options
                .refine(repo, repo.tree_changes([tree, commit.tree], &self.paths)?)?;
            let selected: HashSet<_> = selected.iter().map(|change| &change.path).collect();
            changes.retain(|change| selected.contains(&change.path));
        }
        let mut counts = self.options.clone();
        (
            counts.formats.patch,
            counts.formats.raw,
            counts.formats.names,
            counts.formats.name_status,
        ) = Default::default();
        let mut owes_gap = formats.stat || formats.numstat || formats.shortstat;
        if owes_gap {
            self.report(&counts)?
                .show(&counts.refine(repo, Buffer::adopt(changes.to_vec())?)?)?;
        }
        let report = self.report(self.options)?;
        for change in changes.iter() {
            let parents = trees
                .iter()
                .map(|&tree| repo.find_path(tree, &change.path))
                .collect::<Result<Vec<_>>>()?;
            if parents.contains(&change.new) {
                continue;
            } else if formats.patch {
                if std::mem::take(&mut owes_gap) {
                    report.line("")?;
                }
                report.combined(&change.path, &parents, change.new, false)?;
            } else if formats.names || formats.name_status || formats.raw {
                report.combined_record(&change.path, &parents, change.new)?;
            }
        }
        Ok(())
    }

    pub fn report<'r>(&mut self, options: &'r DiffOptions) -> Result<Report<'r>>
    where
        'a: 'r,
    {
        let mut report = Report::new(self.repo, options)?;
        report.margin = self.spacer();
        report.out = self.out.clone();
        Ok(report)
    }

    fn spacer(&mut self) -> Vec<u8> {
        let lanes = self.graph.as_mut().map(Graph::spacer_row);
        bytes![self.options.line_prefix, lanes.unwrap_or_default()]
    }

    fn part_from_changes(&mut self, rule: &str) -> Result<()> {
        if self.printer.layout.is_empty() || self.header != Header::Message {
            Ok(())
        } else {
            let spacer = self.spacer();
            self.out.line(&bytes![spacer, rule])
        }
    }

    fn end_record(&mut self) -> Result<()> {
        let spacer = if self.ends_in_newline {
            self.spacer()
        } else {
            Vec::new()
        };
        self.out.write(&bytes![
            spacer,
            if self.options.is_nul_terminated {
                "\0"
            } else {
                "\n"
            }
        ])
    }

    fn header(&mut self, shown: &Shown) -> Result<()> {
        let out = self.out.clone();
        let prefix = &self.options.line_prefix;
        match self.header {
            Header::Nothing => return Ok(()),
            Header::Id => {
                return out.write(&bytes![
                    prefix,
                    self.printer.ids(shown.step)?,
                    if self.options.is_nul_terminated {
                        "\0"
                    } else {
                        "\n"
                    }
                ]);
            }
            Header::Message => {}
        }
        self.printer.margin = self.graph.as_ref().map_or(0, Graph::width);
        let text = self.printer.render(shown)?;
        let is_terminated = self.printer.layout.is_terminated();
        if std::mem::replace(&mut self.has_shown, true) && !is_terminated {
            self.end_record()?;
        }
        self.ends_in_newline = text.ends_with(b"\n");
        match &mut self.graph {
            None => text
                .lines_with_terminator()
                .try_for_each(|line| out.write(prefix).and_then(|()| out.write(line)))?,
            Some(graph) => {
                while graph.is_above_commit() {
                    out.line(&bytes![prefix, graph.next_row()])?;
                }
                for line in text
                    .lines_with_terminator()
                    .chain(text.is_empty().then_some(&b""[..]))
                {
                    out.write(&bytes![prefix, graph.next_row()])
                        .and_then(|()| out.write(line))?;
                }
                while !graph.is_finished() {
                    let row = bytes![prefix, graph.next_row()];
                    out.write(&if self.ends_in_newline {
                        bytes![row, "\n"]
                    } else {
                        bytes!["\n", row]
                    })?;
                }
            }
        }
        if is_terminated && !self.printer.layout.is_empty() {
            self.end_record()
        } else {
            Ok(())
        }
    }
}
