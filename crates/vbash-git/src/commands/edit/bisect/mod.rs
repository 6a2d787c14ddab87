//! `git bisect`

mod choice;
mod next;
mod start;
mod state;

use self::next::{Outcome, next};
use self::state::{Marks, Terms};
use crate::cli::{Subcommand, split_words, wrong_usage};
use crate::operation::quoted_words;
use crate::prelude::*;

/// The status with which a test says that the commit cannot be tested.
const SKIP_STATUS: u8 = 125;

const HELP: &str = "\
Usage: git bisect start [OPTION]... [BAD [GOOD]...] [--] [PATH]...
  or:  git bisect bad|new|good|old|skip [COMMIT]...
  or:  git bisect run COMMAND [ARG]...
  or:  git bisect next|log|terms|replay FILE|reset [COMMIT]";

pub struct Bisect;
pub static BISECT: Bisect = Bisect;

impl Subcommand for Bisect {
    fn name(&self) -> &'static str {
        "bisect"
    }

    fn summary(&self) -> &'static str {
        "Find the commit that brought a change, by halving"
    }

    fn run(&self, cx: &Context, args: Vec<Vec<u8>>) -> Result<()> {
        let (word, rest) = args.split_first().ok_or_else(|| wrong_usage("bisect"))?;
        if matches!(&word[..], b"help" | b"--help" | b"-h") {
            return writeln!(cx.out, "{HELP}");
        }
        let repo = &Repo::discover(cx)?;
        if !repo.prefix.is_empty() {
            return Err(error!(
                "You need to run this command from the toplevel of the working tree."
            ));
        }
        match (&word[..], rest) {
            (b"start", _) => start::start(repo, rest),
            (b"reset", [] | [_]) => start::reset(repo, rest.first().map(Vec::as_slice)),
            (b"terms", [] | [_]) => show_terms(repo, rest.first().map(Vec::as_slice)),
            (b"replay", [file]) => replay(repo, file),
            (b"log", []) => match state::read(repo, state::LOG)? {
                Some(log) => cx.out.write(&log),
                None => Err(error!("We are not bisecting.")),
            },
            (b"next", []) => next(repo, &terms_with_both_ends(repo)?).map(drop),
            (b"run", [_, ..]) => run_tests(repo, rest),
            (b"reset" | b"terms" | b"replay" | b"log" | b"next" | b"run", _) => {
                Err(wrong_usage("bisect"))
            }
            (b"visualize" | b"view", _) => {
                Err(fatal!("'git bisect visualize' is not implemented here"))
            }
            _ => judge(repo, word, rest).map(drop),
        }
    }
}

fn show_terms(repo: &Repo, option: Option<&[u8]>) -> Result<()> {
    let Terms { bad, good } = Terms::load(repo)?.ok_or_else(|| error!("no terms defined"))?;
    repo.cx.out.line(&match option {
        None => bytes![
            "Your current terms are ",
            good,
            " for the old state\nand ",
            bad,
            " for the new state."
        ],
        Some(b"--term-good" | b"--term-old") => good,
        Some(b"--term-bad" | b"--term-new") => bad,
        Some(_) => return Err(wrong_usage("bisect")),
    })
}

fn terms_with_both_ends(repo: &Repo) -> Result<Terms> {
    let terms = Terms::load(repo)?.unwrap_or_default();
    let marks = Marks::load(repo, &terms)?;
    if marks.bad.is_none() || marks.good.is_empty() {
        return Err(error!(
            "You need to give me at least one {} and {} revision.",
            terms.bad.as_bstr(),
            terms.good.as_bstr()
        ));
    }
    Ok(terms)
}

fn commit_under_test(repo: &Repo) -> Result<Id> {
    match repo.refs.get(state::HEAD)? {
        Some(id) => Ok(id),
        None => repo.require(b"HEAD", ObjectKind::Commit),
    }
}

/// Marks the named commits, or the one under test, and goes on.
fn judge(repo: &Repo, word: &[u8], names: &[Vec<u8>]) -> Result<Outcome> {
    if !repo.has_git_file(state::START)? {
        return Err(error!("You need to start by \"git bisect start\""));
    }
    let terms = Terms::using(repo, word)?;
    if word == terms.bad && names.len() > 1 {
        return Err(error!(
            "'git bisect {}' can take only one argument.",
            word.as_bstr()
        ));
    }
    let mut commits = Buffer::new();
    for name in names {
        let unknown = || error!("Bad rev input: {}", name.as_bstr());
        if word == b"skip" && name.contains_str("..") {
            let mut walk =
                crate::revision::Walk::over(repo, &repo.tips(name)?.ok_or_else(unknown)?)?;
            while let Some(step) = walk.next()? {
                commits.push(step.commit.id)?;
            }
        } else {
            commits.push(
                repo.resolve_as(name, ObjectKind::Commit)?
                    .ok_or_else(unknown)?,
            )?;
        }
    }
    if names.is_empty() {
        commits.push(commit_under_test(repo)?)?;
    }
    for &id in commits.iter() {
        record(repo, &terms, word, id)?;
        // Any other commit than the one that was asked for may lie on another line of history.
        if repo.refs.get(state::EXPECTED)? != Some(id) {
            state::remove(repo, state::ANCESTORS_OK)?;
            state::remove(repo, state::EXPECTED)?;
        }
    }
    next(repo, &terms)
}

fn record(repo: &Repo, terms: &Terms, word: &[u8], id: Id) -> Result<()> {
    state::mark(repo, terms, word, id)?;
    state::log(repo, &bytes!["git bisect ", word, format!(" {id}")])
}

fn replay(repo: &Repo, file: &[u8]) -> Result<()> {
    let log = repo.cx.read_file(file);
    let log = log.context(|| format!("cannot read file '{}' for replaying", file.as_bstr()));
    let log = log.map_err(|error| error.with_status(1))?;
    start::reset(repo, None)?;
    for line in log.lines() {
        tick()?;
        let line = line.trim_ascii();
        let Some(rest) = line
            .strip_prefix(b"git bisect ")
            .or(line.strip_prefix(b"git-bisect "))
        else {
            continue;
        };
        match &split_words(rest)[..] {
            [word, rest @ ..] if word == b"start" => start::start(repo, rest)?,
            [word, name] => {
                let id = repo.require(name, ObjectKind::Commit)?;
                record(repo, &Terms::using(repo, word)?, word, id)?;
            }
            _ => return Err(error!("'{}'?? what are you talking about?", rest.as_bstr())),
        }
    }
    next(repo, &Terms::load(repo)?.unwrap_or_default()).map(drop)
}

/// Judges each commit by the status of a command, which runs in the virtual shell.
fn run_tests(repo: &Repo, words: &[Vec<u8>]) -> Result<()> {
    let terms = terms_with_both_ends(repo)?;
    let command = quoted_words(words);
    let test = || {
        repo.cx.out.line(&bytes!["running ", command])?;
        let status = repo
            .cx
            .run(vec!["sh".into(), "-c".into(), command.clone()])?;
        repo.forget_cached();
        Ok::<_, Error>(status.code())
    };
    let mut is_first = true;
    loop {
        let status = test()?;
        // The shell gives these for a command that it cannot run, which a good commit would show.
        if is_first && matches!(status, 126 | 127) {
            let current = commit_under_test(repo)?;
            next::go_to(repo, Marks::load(repo, &terms)?.good[0])?;
            let status_when_good = test()?;
            next::go_to(repo, current)?;
            if status_when_good == status {
                return Err(error!("bogus exit code {status} for good revision"));
            }
        }
        is_first = false;
        let word = match status {
            0 => &terms.good[..],
            SKIP_STATUS => b"skip",
            1..128 => &terms.bad,
            _ => {
                let failure = error!(
                    "bisect run failed: exit code {status} from{} is < 0 or >= 128",
                    command.as_bstr()
                );
                return Err(failure.with_status(status.wrapping_neg()));
            }
        };
        match judge(repo, word, &[])? {
            Outcome::Testing => {}
            Outcome::Found => return repo.cx.out.write(b"bisect found first bad commit"),
            Outcome::Waiting | Outcome::Stuck => {
                return repo.note("error: bisect run cannot continue any more");
            }
        }
    }
}
