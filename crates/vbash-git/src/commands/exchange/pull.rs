//! `git pull`: a fetch, and then a merge or a rebase.

use super::fetch::{self, FETCH_HEAD, Fetches};
use super::reachable::commit_behind;
use super::refspec::Refspec;
use super::transport::default_remote;
use super::{reopen, report_step};
use crate::cli::{Args, Row, Subcommand};
use crate::commands::edit::merge::MERGE;
use crate::commands::edit::rebase::REBASE;
use crate::history::MERGE_HEAD;
use crate::paths::Pathspec;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    fetch: fetch::Settings,
    rebases: Option<bool>,
    /// The option that says whether the merge may or must fast-forward.
    fast_forward: Option<&'static str>,
    autostashes: Option<bool>,
    for_merge: Vec<Vec<u8>>,
    for_both: Vec<Vec<u8>>,
}

impl Fetches for Settings {
    fn fetch(&mut self) -> &mut fetch::Settings {
        &mut self.fetch
    }
}

pub static PULL: Row<Settings> = Row::new(
    "git pull",
    "[OPTION]... [REMOTE [REFSPEC]...]",
    "Fetch a branch, and join it with the current one",
    &[OPTIONS, Settings::FETCH_OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::optional_long(
        "-r --rebase",
        "BOOL",
        "rebase onto the fetched branch",
        |s, value| {
            s.rebases = Some(parse_rebase(value.unwrap_or(b"true"))?);
            Ok(())
        },
    ),
    Opt::flag("--no-rebase", "merge it", |s| s.rebases = Some(false)),
    Opt::flag("--ff-only", "only move the branch forward", |s| {
        s.fast_forward = Some("--ff-only")
    }),
    Opt::flag("--no-ff", "always make a commit", |s| {
        s.fast_forward = Some("--no-ff")
    }),
    Opt::flag("--ff", "", |s| s.fast_forward = Some("--ff")),
    Opt::flag("--autostash", "put local changes aside meanwhile", |s| {
        s.autostashes = Some(true)
    }),
    Opt::flag("--no-autostash", "", |s| s.autostashes = Some(false)),
    Opt::flag("--squash", "stage the result as one change", |s| {
        s.for_merge.push(b"--squash".into())
    }),
    Opt::flag(
        "--no-commit",
        "stage the result, and do not commit it",
        |s| s.for_merge.push(b"--no-commit".into()),
    ),
    Opt::flag(
        "--allow-unrelated-histories",
        "merge without a common ancestor",
        |s| s.for_merge.push(b"--allow-unrelated-histories".into()),
    ),
    Opt::flag("-n --no-stat", "list no changed files", |s| {
        s.for_merge.push(b"--no-stat".into())
    }),
    Opt::value("-s --strategy", "NAME", "how to merge", |s, name| {
        push(&mut s.for_both, bytes!["--strategy=", name])
    }),
    Opt::value(
        "-X --strategy-option",
        "OPTION",
        "an option of the strategy",
        |s, name| push(&mut s.for_both, bytes!["--strategy-option=", name]),
    ),
    Opt::flag("--no-edit", "there is never an editor", |_| {}),
    Opt::flag("--no-verify", "hooks never run", |_| {}),
];

const DIVERGED: &str = "\
hint: You have divergent branches and need to specify how to reconcile them.
hint: Pass --rebase, --no-rebase or --ff-only, or choose for every pull:
hint:
hint:   git config pull.rebase false  # merge
hint:   git config pull.rebase true   # rebase
hint:   git config pull.ff only       # fast-forward only";

fn parse_rebase(value: &[u8]) -> Result<bool> {
    match &value.to_ascii_lowercase()[..] {
        b"true" | b"yes" | b"on" | b"1" | b"" => Ok(true),
        b"false" | b"no" | b"off" | b"0" => Ok(false),
        _ => Err(fatal!(
            "pulling with rebase={} is not supported; pass --rebase or --no-rebase",
            value.as_bstr()
        )),
    }
}

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    repo.top()?;
    settings.apply_config(repo)?;
    repo.require_no_conflicts(&repo.index()?, "Pulling")?;
    if repo.has_git_file(MERGE_HEAD)? {
        return Err(fatal!(
            "You have not concluded your merge (MERGE_HEAD exists)."
        ));
    }
    let head = repo.refs.head()?.id;
    let mut fork_point = None;
    if let Some(head) = head.filter(|_| settings.rebases == Some(true)) {
        if settings.autostashes != Some(true) {
            require_clean(repo)?;
        }
        fork_point = find_fork_point(repo, head, &words)?;
    }

    report_step(repo.cx, fetch::fetch(repo, &settings.fetch, &words))?;
    if repo.cx.status() != 0 || settings.fetch.is_dry_run {
        return Ok(());
    }
    let repo = reopen(repo)?;
    let theirs = match merge_heads(&repo)?[..] {
        [] => return explain_no_candidate(&repo, &words),
        [only] => only,
        _ => return Err(fatal!("pulling several branches at once is not supported")),
    };
    match head {
        Some(head) => join(&repo, &settings, [head, theirs], fork_point),
        None => merge(&repo, &settings, None),
    }
}

impl Settings {
    fn apply_config(&mut self, repo: &Repo) -> Result<()> {
        let config = &repo.config;
        if self.fast_forward.is_none() {
            self.fast_forward = match config.get("pull.ff") {
                // The command line's choice to merge or rebase outranks it.
                Some(b"only") if self.rebases.is_some() => Some("--ff"),
                Some(b"only") => Some("--ff-only"),
                _ => config
                    .flag("pull.ff")?
                    .map(|may| if may { "--ff" } else { "--no-ff" }),
            };
        }
        if self.rebases.is_none() {
            let head = repo.refs.head()?;
            let key = head
                .branch_name()
                .map(|name| bytes!["branch.", name, ".rebase"]);
            let own = key.and_then(|key| config.get(key));
            self.rebases = own
                .or(config.get("pull.rebase"))
                .map(parse_rebase)
                .transpose()?;
        }
        if self.autostashes.is_none() && self.rebases == Some(true) {
            self.autostashes = config.flag("rebase.autostash")?;
        }
        Ok(())
    }

    /// The arguments that a merge and a rebase both take.
    fn shared_arguments(&self) -> Vec<Vec<u8>> {
        let mut args = self.for_both.clone();
        if self.fetch.is_quiet {
            args.push(b"--quiet".into());
        }
        match self.autostashes {
            Some(true) => args.push(b"--autostash".into()),
            Some(false) => args.push(b"--no-autostash".into()),
            None => {}
        }
        args
    }
}

fn join(repo: &Repo, settings: &Settings, tips: [Id; 2], fork_point: Option<Id>) -> Result<()> {
    let [ours, theirs] = tips;
    let can_fast_forward = repo.is_ancestor(ours, theirs)?;
    let has_diverged = !can_fast_forward && !repo.is_ancestor(theirs, ours)?;
    match (settings.rebases, settings.fast_forward) {
        (_, Some("--ff-only")) if has_diverged => {
            Err(fatal!("Not possible to fast-forward, aborting."))
        }
        (None, None) if has_diverged => {
            repo.note(DIVERGED)?;
            Err(fatal!(
                "Need to specify how to reconcile divergent branches."
            ))
        }
        (Some(true), _) if can_fast_forward => merge(repo, settings, Some("--ff-only")),
        (Some(true), choice) if choice != Some("--ff-only") => {
            // Commits up to the fork point were the remote's, which has dropped them since.
            let upstream = match fork_point {
                Some(id) if !repo.is_ancestor(id, theirs)? => id,
                _ => theirs,
            };
            let mut args = settings.shared_arguments();
            args.extend([
                "--onto".into(),
                theirs.to_string().into(),
                upstream.to_string().into(),
            ]);
            REBASE.run(repo.cx, args)
        }
        (_, choice) => merge(repo, settings, choice),
    }
}

fn merge(repo: &Repo, settings: &Settings, fast_forward: Option<&str>) -> Result<()> {
    let mut args = settings.shared_arguments();
    args.extend(settings.for_merge.iter().cloned());
    args.extend(fast_forward.map(Vec::from));
    args.push(FETCH_HEAD.into());
    MERGE.run(repo.cx, args)
}

fn require_clean(repo: &Repo) -> Result<()> {
    let index = repo.index()?;
    let problem = if !repo
        .unstaged_changes(&index, &Pathspec::default())?
        .is_empty()
    {
        "You have unstaged changes"
    } else if repo.draft_index(&index)? != repo.head_tree()? {
        "Your index contains uncommitted changes"
    } else {
        return Ok(());
    };
    let refusal =
        error!("cannot pull with rebase: {problem}.\nerror: please commit or stash them.");
    Err(refusal.with_status(128))
}

/// The newest commit of ours at which the remote-tracking branch has ever been.
fn find_fork_point(repo: &Repo, head: Id, words: &[Vec<u8>]) -> Result<Option<Id>> {
    let tracking = match words {
        [remote, spec, ..] => {
            let source = Refspec::split(spec).source;
            let branch = bytes!["refs/heads/", crate::refs::without_category(&source)];
            let specs = Refspec::configured(repo, remote)?;
            specs.iter().find_map(|spec| spec.destination_of(&branch))
        }
        [remote] if default_remote(repo)?.as_ref() != Some(remote) => None,
        _ => repo
            .refs
            .head()?
            .branch
            .and_then(|branch| repo.upstream(&branch)),
    };
    let Some(tracking) = tracking else {
        return Ok(None);
    };
    let log = repo.refs.log(&tracking)?;
    let logged = log
        .iter()
        .map(|entry| entry.new)
        .chain(log.last().map(|entry| entry.old));
    let mut positions = Buffer::new();
    for id in logged.chain(repo.refs.get(&tracking)?) {
        positions.extend_from_slice(commit_behind(&repo.store, id)?.as_slice())?;
    }
    Ok(match repo.merge_bases(head, &positions)?[..] {
        [base] if positions.contains(&base) => Some(base),
        _ => None,
    })
}

/// The commits that the fetch marked for merging.
fn merge_heads(repo: &Repo) -> Result<Buffer<Id>> {
    let mut heads = Buffer::new();
    for line in repo.cx.read_file(&repo.git_path(FETCH_HEAD))?.lines() {
        tick()?;
        if let Some((hex, _)) = line.split_once_str("\t\t")
            && let Ok(id) = Id::from_hex(hex)
        {
            heads.extend_from_slice(commit_behind(&repo.store, id)?.as_slice())?;
        }
    }
    Ok(heads)
}

fn explain_no_candidate(repo: &Repo, words: &[Vec<u8>]) -> Result<()> {
    let head = repo.refs.head()?;
    let setting = |name: &str| {
        repo.config
            .get(bytes!["branch.", head.branch_name()?, name])
    };
    let advice = "Please specify which branch you want to merge with.\n\
        See git-pull(1) for details.\n\n    git pull <remote> <branch>\n";
    let text = match (words, head.branch_name(), setting(".merge")) {
        ([_, _, ..], ..) => {
            "There are no candidates for merging among the refs that you just fetched.".into()
        }
        ([remote], Some(_), _) if setting(".remote") != Some(remote) => format!(
            "You asked to pull from the remote '{}', but did not specify\n\
             a branch. Because this is not the default configured remote\n\
             for your current branch, you must specify a branch on the command line.",
            super::transport::without_credentials(remote).as_bstr()
        ),
        (_, None, _) => format!("You are not currently on a branch.\n{advice}"),
        (_, Some(branch), None) => format!(
            "There is no tracking information for the current branch.\n{advice}\n\
             If you wish to set tracking information for this branch you can do so with:\n\n    \
             git branch --set-upstream-to={}/<branch> {}\n",
            default_remote(repo)?
                .unwrap_or(b"<remote>".into())
                .as_bstr(),
            branch.as_bstr()
        ),
        (_, _, Some(upstream)) => format!(
            "Your configuration specifies to merge with the ref '{}'\n\
             from the remote, but no such ref was fetched.",
            upstream.as_bstr()
        ),
    };
    repo.note(text)?;
    exit(repo.cx, 1)
}
