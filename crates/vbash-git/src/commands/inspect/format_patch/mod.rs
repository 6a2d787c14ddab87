//! `git format-patch`

mod options;

use self::options::{OPTIONS, Settings};
use super::output;
use super::shortlog::Shortlog;
use crate::cli::{Args, Row};
use crate::diff::{HasDiff, Patches, Report};
use crate::identity::Role;
use crate::object::Signature;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::color::When;
use crate::pretty::mail::Mail;
use crate::pretty::{Layout, Printer, Shown, Style, Wrap, file_name};
use crate::revision::{HasWalk, Selection, Step, Tip, Walk};

const STAT_WIDTH: usize = 72;
const MAX_NAME: usize = 64;
const VERSION: &[u8] = b"2.39.5";

pub static FORMAT_PATCH: Row<Settings> = Row::new(
    "git format-patch",
    "[OPTION]... SINCE|RANGE [--] [PATH]...",
    "Write commits as mails that git am can apply",
    &[OPTIONS, Settings::WALK_OPTIONS, Settings::DIFF_OPTIONS],
    run,
);

struct Series<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    paths: Pathspec,
    /// Oldest first.
    commits: Buffer<Rc<Commit>>,
    printer: Printer<'a>,
    /// Where all mails go, unless each has a file.
    mailbox: Option<Output>,
}

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    settings.configure(repo)?;
    let words = std::mem::take(&mut settings.walk.words);
    let selection = Selection::parse(repo, Args { words, ..args })?;
    let paths = Pathspec::parse(repo, &selection.paths)?;
    let commits = select(repo, &settings, selection, &paths)?;
    if commits.is_empty() {
        return Ok(());
    }
    let style = settings.style(mail(repo, &settings)?);
    let mut mailbox = None;
    if settings.is_to_stdout || settings.output.is_some() {
        mailbox = Some(output::create(repo.cx, settings.output.as_deref())?);
    } else if let Some(folder) = settings.folder.as_ref().filter(|folder| !folder.is_empty()) {
        output::create_folder(repo.cx, folder)?;
    }
    Series {
        repo,
        settings: &settings,
        paths,
        commits,
        printer: Printer::new(repo, style)?,
        mailbox,
    }
    .write()
}

impl Settings {
    fn style(&self, mail: Mail) -> Style {
        let mut style = Style::default();
        style.mail = mail;
        style.layout = Some(if self.quotes_from_lines {
            Layout::Mboxrd
        } else {
            Layout::Email
        });
        style.color = Some(When::Never);
        style
    }
}

/// The commits that are no merges, oldest first.
fn select(
    repo: &Repo,
    settings: &Settings,
    mut selection: Selection,
    paths: &Pathspec,
) -> Result<Buffer<Rc<Commit>>> {
    let mut walk = settings.walk.clone();
    let is_bounded = walk.max_count.is_some() || settings.starts_at_root;
    match &mut selection.tips[..] {
        [] if !is_bounded => return Ok(Buffer::new()),
        [] => selection = selection.or_head(repo)?,
        // One commit stands for all that has come since.
        [since] if !is_bounded => {
            since.is_hidden = true;
            selection.tips.push(Tip::shown(
                repo.require(b"HEAD", ObjectKind::Commit)?,
                b"HEAD",
            ));
        }
        _ => {}
    }
    let mut upstream = Buffer::new();
    if settings.skips_applied {
        let [old, new] = &selection.tips[..] else {
            return Err(fatal!("need exactly one range"));
        };
        let [old, new] = if old.is_hidden {
            [old, new]
        } else {
            [new, old]
        };
        upstream = repo.commits_between(&[new.id], old.id)?;
    }
    let applied = Patches::of(repo, &upstream, paths)?;
    walk.max_parents = Some(1);
    let mut commits = Buffer::new();
    Walk::new(
        repo,
        &selection.tips,
        walk,
        Pathspec::parse(repo, &selection.paths)?,
    )?
    .each(|_, step| {
        if upstream.is_empty() || applied.equal_to(&step.commit)?.is_empty() {
            commits.push(step.commit)?;
        }
        Ok(true)
    })?;
    commits.reverse();
    Ok(commits)
}

fn mail(repo: &Repo, settings: &Settings) -> Result<Mail> {
    let mut mail = Mail {
        has_zero_id: settings.has_zero_ids,
        keeps_subject_lines: settings.keeps_subject,
        ..Mail::default()
    };
    if let Some(id) = &settings.in_reply_to {
        let id = id.trim_with(|c| matches!(c, '<' | '>' | ' '));
        mail.headers[0] = bytes!["In-Reply-To: <", id, ">\nReferences: <", id, ">\n"];
    }
    for header in &settings.headers {
        mail.headers[1].extend(bytes![header.trim_ascii_end(), "\n"]);
    }
    for (name, people) in ["To: ", "Cc: "]
        .into_iter()
        .zip(&settings.recipients)
        .filter(|(_, people)| !people.is_empty())
    {
        mail.headers[1].extend(bytes![name, bstr::join(",\n    ", people), "\n"]);
    }
    mail.sender = match &settings.sender {
        Some(Some(person)) if person.contains(&b'<') => Some(Signature::parse(person)),
        Some(Some(person)) => return Err(fatal!("invalid ident line: {}", person.as_bstr())),
        Some(None) => Some(repo.identity(Role::Committer)?),
        None => None,
    };
    if settings.signs_off {
        mail.signed_off_by = Some(repo.identity(Role::Committer)?);
    }
    Ok(mail)
}

impl Series<'_> {
    fn write(mut self) -> Result<()> {
        if self.settings.has_cover_letter == Some(true) {
            self.printer.style.mail.prefix = Some(self.prefix(0));
            let out = self.open(0, b"cover-letter")?;
            self.cover_letter(&out)?;
            self.close(&out)?;
        }
        let mut has_written = false;
        for at in 0..self.commits.len() {
            let number = self.settings.first_number.unwrap_or(1) + at;
            let commit = self.commits[at].clone();
            self.printer.style.mail.prefix = Some(self.prefix(number));
            let subject = commit
                .message()
                .trim_ascii_start()
                .lines()
                .next()
                .unwrap_or_default();
            let out = self.open(number, &file_name(subject))?;
            let old = self.repo.tree_of(commit.parents.first().copied())?;
            let changes = self.repo.tree_changes([old, commit.tree], &self.paths)?;
            let changes = self
                .settings
                .diff
                .refine_against(self.repo, changes, Some(old))?;
            // As in git, an empty commit leaves an empty file.
            if changes.is_empty() && !self.settings.keeps_empty {
                continue;
            }
            if has_written && self.mailbox.is_some() {
                out.byte(b'\n')?;
            }
            has_written = true;
            out.write(&self.printer.render(&Shown::of(&Step::of(commit)))?)?;
            if !changes.is_empty() {
                out.line(if self.settings.diff.formats.stat {
                    b"---"
                } else {
                    b""
                })?;
                let mut report = Report::new(self.repo, &self.settings.diff)?;
                report.out = out.clone();
                report.show(&changes)?;
            }
            if at == 0 && self.settings.has_cover_letter != Some(true) {
                self.base(&out)?;
            }
            self.close(&out)?;
        }
        Ok(())
    }

    /// Such as `[PATCH v2 1/3] `.
    fn prefix(&self, number: usize) -> Vec<u8> {
        let settings = self.settings;
        if settings.keeps_subject {
            return Vec::new();
        }
        let mut words = vec![settings.subject_prefix.clone().unwrap_or(b"PATCH".into())];
        words.extend(
            settings
                .version
                .as_ref()
                .map(|version| bytes!["v", version]),
        );
        if settings
            .is_numbered
            .unwrap_or(self.commits.len() > 1 || settings.has_cover_letter == Some(true))
        {
            let total = (self.commits.len() + settings.first_number.unwrap_or(1) - 1).to_string();
            words.push(format!("{number:0width$}/{total}", width = total.len()).into());
        }
        words.retain(|word| !word.is_empty());
        if words.is_empty() {
            Vec::new()
        } else {
            bytes!["[", bstr::join(" ", words), "] "]
        }
    }

    fn open(&self, number: usize, title: &[u8]) -> Result<Output> {
        if let Some(mailbox) = &self.mailbox {
            return Ok(mailbox.clone());
        }
        let settings = self.settings;
        let suffix = settings.suffix.as_deref().unwrap_or(b".patch");
        let version = settings
            .version
            .as_ref()
            .map(|version| bytes![file_name(&bytes!["v", version]), "-"]);
        let mut name = bytes![version.unwrap_or_default(), format!("{number:04}-"), title];
        name.truncate(
            settings
                .longest_name
                .unwrap_or(MAX_NAME)
                .saturating_sub(suffix.len() + 1)
                .max("0000".len()),
        );
        name.extend(suffix);
        if settings.has_bare_numbers {
            name = number.to_string().into();
        }
        let file = path::join(settings.folder.as_deref().unwrap_or_default(), &name);
        let out = output::create(self.repo.cx, Some(&file))?;
        if !settings.is_quiet {
            self.repo.cx.out.line(&file)?;
        }
        Ok(out)
    }

    fn close(&self, out: &Output) -> Result<()> {
        let signature = self.settings.signature.as_deref().unwrap_or(VERSION);
        if !signature.is_empty() {
            out.line(&bytes![
                "-- \n",
                signature.strip_suffix(b"\n").unwrap_or(signature),
                "\n"
            ])?;
        }
        out.flush()
    }

    fn base(&self, out: &Output) -> Result<()> {
        let Some(name) = &self.settings.base else {
            return Ok(());
        };
        let base = self.repo.require(name, ObjectKind::Commit)?;
        if self.commits[0].parents != [base] {
            return Err(fatal!(
                "--base is only supported for the parent of the first commit"
            ));
        }
        writeln!(out, "\nbase-commit: {base}")
    }

    fn cover_letter(&self, out: &Output) -> Result<()> {
        let repo = self.repo;
        let last = &self.commits[self.commits.len() - 1];
        let is_ascii = self.commits.iter().all(|commit| commit.data.is_ascii());
        out.write(&self.printer.mail_headers(
            last.id,
            &repo.identity(Role::Committer)?,
            b"*** SUBJECT HERE ***",
            is_ascii,
        )?)?;
        out.line(b"*** BLURB HERE ***\n")?;
        let mut shortlog = Shortlog::default();
        shortlog.wrap = Some(Wrap {
            width: STAT_WIDTH,
            indents: [2, 4],
            taken: 0,
        });
        let mailmap = crate::pretty::Mailmap::load(repo)?;
        for commit in self.commits.iter().rev() {
            shortlog.add(mailmap.apply(commit.author()).name, &commit.subject())?;
        }
        shortlog.print(out)?;
        if let [base] = self.commits[0].parents[..] {
            let mut options = self.settings.diff.clone();
            options.formats = Default::default();
            options.formats.stat = true;
            options.formats.summary = true;
            let changes = repo.tree_changes([repo.tree_of(Some(base))?, last.tree], &self.paths)?;
            let mut report = Report::new(repo, &options)?;
            report.out = out.clone();
            report.show(&options.refine(repo, changes)?)?;
            out.byte(b'\n')?;
        }
        self.base(out)
    }
}
