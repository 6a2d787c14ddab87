//! `git clone`

mod copy;
mod destination;
mod layout;

use self::destination::Destination;
use self::layout::Layout;
use super::download::{self, download};
use super::transport::{self, Address, Depth, Listing, Local, Transport, without_credentials};
use super::{init, reopen};
use crate::cli::{Args, Row, wrong_usage};
use crate::config::{Config, Key};
use crate::paths::absolute;
use crate::prelude::*;
use crate::refs::{self, without_category};

#[derive(Default)]
pub struct Settings {
    branch: Option<Vec<u8>>,
    origin: Option<Vec<u8>>,
    config: Vec<Vec<u8>>,
    depth: Option<Depth>,
    single_branch: Option<bool>,
    is_bare: bool,
    is_mirror: bool,
    skips_tags: bool,
    avoids_copying: bool,
    leaves_files_out: bool,
    wants_submodules: bool,
    is_quiet: bool,
}

pub static CLONE: Row<Settings> = Row::anywhere(
    "git clone",
    "[OPTION]... URL|PATH [DIR]",
    "Copy a repository",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-b --branch",
        "NAME",
        "check this branch or tag out",
        |s, name| set(&mut s.branch, name),
    ),
    Opt::value("-o --origin", "NAME", "name the remote", |s, name| {
        set(&mut s.origin, name)
    }),
    Opt::value(
        "-c --config",
        "NAME=VALUE",
        "set this in the new repository",
        |s, setting| push(&mut s.config, setting),
    ),
    Opt::value(
        "--depth",
        "N",
        "cut history after N commits, of one branch",
        |s, text| {
            s.depth = Some(Depth::Total(Depth::parse(text)?));
            Ok(())
        },
    ),
    Opt::flag("--single-branch", "take only one branch", |s| {
        s.single_branch = Some(true)
    }),
    Opt::flag("--no-single-branch", "", |s| s.single_branch = Some(false)),
    Opt::flag("--no-tags", "take no tags", |s| s.skips_tags = true),
    Opt::flag("--bare", "make no work tree", |s| s.is_bare = true),
    Opt::flag("--mirror", "the same, with every reference", |s| {
        s.is_bare = true;
        s.is_mirror = true;
    }),
    Opt::flag("-n --no-checkout", "write no files", |s| {
        s.leaves_files_out = true
    }),
    Opt::flag(
        "--recursive --recurse-submodules",
        "fail if there are submodules, which are never cloned",
        |s| s.wants_submodules = true,
    ),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag(
        "-v --verbose --progress --no-progress",
        "there is no progress meter",
        |_| {},
    ),
    Opt::flag(
        "-l --local --no-hardlinks",
        "objects are always copied",
        |_| {},
    ),
    Opt::flag("--no-local", "treat a path as a file:// URL", |s| {
        s.avoids_copying = true
    }),
    Opt::unsupported("--filter --shallow-since --shallow-exclude", "try --depth"),
];

impl Settings {
    fn origin(&self) -> &[u8] {
        self.origin.as_deref().unwrap_or(b"origin")
    }

    fn takes_one_branch(&self) -> bool {
        self.single_branch.unwrap_or(self.depth.is_some())
    }

    fn config_pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let texts = self.config.iter();
        texts.map(|text| text.split_once_str("=").unwrap_or((text, b"true")))
    }
}

enum Source<'a> {
    /// Its objects are copied as files.
    Folder(Box<Local<'a>>),
    Remote(Box<dyn Transport + 'a>),
}

struct Cloning<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    /// What the configuration will name, with any password.
    url: Vec<u8>,
    source: Source<'a>,
    listing: Listing,
}

fn run(cx: &Context, mut settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let ([typed] | [typed, _]) = &words[..] else {
        return Err(wrong_usage("clone"));
    };
    // They count for the transfer already.
    for (key, value) in settings.config_pairs() {
        Config::export(cx, key, value)?;
    }
    let mut config = Config::load(cx, None)?;
    config.add_from_host(cx, &cx.cwd(), None)?;
    if settings.origin.is_none() {
        settings.origin = config.get("clone.defaultremotename").map(Vec::from);
    }
    if !refs::is_valid(&bytes!["refs/remotes/", settings.origin(), "/x"]) {
        return Err(fatal!(
            "'{}' is not a valid remote name",
            settings.origin().as_bstr()
        ));
    }
    let (url, mut source) = open_source(cx, &settings, &config, typed)?;
    let folder = match words.get(1) {
        Some(folder) => folder.clone(),
        None => default_folder(&url, settings.is_bare)?,
    };
    let top = absolute(&cx.cwd(), &folder);
    let destination = Destination::claim(cx, &top, &folder)?;
    let say = |text: &[u8]| cx.write_stderr(&bytes![text, "\n"]);
    if !settings.is_quiet {
        let kind = if settings.is_bare {
            "bare repository "
        } else {
            ""
        };
        say(&bytes!["Cloning into ", kind, "'", folder, "'..."])?;
    }
    let is_copy = matches!(source, Source::Folder(_));
    if is_copy && settings.depth.is_some() {
        say(b"warning: --depth is ignored in local clones; use file:// instead.")?;
    }

    let prefixes = match settings.is_mirror {
        true => vec![b"refs/".to_vec()],
        false => vec![b"refs/heads/".to_vec(), b"refs/tags/".to_vec()],
    };
    let listing = match &mut source {
        Source::Folder(local) => local.list(&prefixes)?,
        Source::Remote(remote) => remote.list(&prefixes)?,
    };
    let mut layout = Layout::new(&settings, &config, &listing)?;
    let cloning = Cloning {
        cx,
        settings: &settings,
        url,
        source,
        listing,
    };
    cloning.fill(&top, &mut layout)?;
    destination.keep();

    if cloning.listing.references.is_empty() {
        say(b"warning: You appear to have cloned an empty repository.")?;
    } else if layout.start.is_none() {
        say(b"warning: remote HEAD refers to nonexistent ref, unable to checkout")?;
    }
    if is_copy && !settings.is_quiet {
        say(b"done.")?;
    }
    Ok(())
}

/// Gives the URL for the configuration too.
fn open_source<'a>(
    cx: &'a Context<'a>,
    settings: &Settings,
    config: &Config,
    typed: &[u8],
) -> Result<(Vec<u8>, Source<'a>)> {
    let address = Address::new(config, typed);
    if address.is_file_url() || address.url != typed || address.local_path()?.is_none() {
        let remote = transport::connect(cx, config, &address, &cx.cwd())?;
        return Ok((typed.to_vec(), Source::Remote(remote)));
    }
    address.require_allowed(cx, config)?;
    let missing = || fatal!("repository '{}' does not exist", typed.as_bstr());
    let local = Box::new(Local::find(cx, &cx.cwd(), typed)?.ok_or_else(missing)?);
    let url = match typed.starts_with(b"/") {
        true => typed.to_vec(),
        false => path::join(&cx.cwd(), typed),
    };
    Ok(match settings.avoids_copying {
        true => (url, Source::Remote(local)),
        false => (url, Source::Folder(local)),
    })
}

fn default_folder(url: &[u8], is_bare: bool) -> Result<Vec<u8>> {
    let url = without_credentials(url);
    let url = path::trim_slashes(&url);
    let name = path::base_name(url.strip_suffix(b"/.git").unwrap_or(url));
    let name = name.strip_suffix(b".git").unwrap_or(name);
    if matches!(name, b"" | b"." | b".." | b"/") {
        return Err(fatal!(
            "No directory name could be guessed.\nPlease specify a directory on the command line"
        ));
    }
    Ok(bytes![name, if is_bare { ".git" } else { "" }])
}

impl Cloning<'_> {
    fn fill(&self, top: &[u8], layout: &mut Layout) -> Result<()> {
        let (cx, settings) = (self.cx, self.settings);
        let git_dir = bytes![top, if settings.is_bare { "" } else { "/.git" }];
        let shown_url = without_credentials(&self.url);
        let config = layout.config_text(settings, &shown_url);
        init::create(cx, &git_dir, settings.is_bare, &config)?;
        let work_tree = match settings.is_bare {
            true => None,
            false => Some(cx.canonicalize(top)?),
        };
        let repo = Repo::open(cx, cx.canonicalize(&git_dir)?, work_tree, None)?;
        let repo = self.get_objects(repo, layout)?;
        let is_cut = settings.depth.is_none() && !repo.shallow.is_empty();
        if is_cut && repo.config.is_on("clone.rejectshallow") {
            return Err(fatal!("source repository is shallow, reject to clone."));
        }
        layout.write_references(&repo)?;
        if !settings.is_bare {
            self.check_out(&reopen(&repo)?, layout, &bytes!["clone: from ", shown_url])?;
        }
        // These come last. The guards let nobody remove a file of settings that holds a token, nor
        // one of a bare repository that is complete.
        for (key, value) in settings.config_pairs() {
            repo.edit_config()?.add(&Key::parse(key)?, value)?;
        }
        if shown_url != self.url {
            repo.set_config(&bytes!["remote.", settings.origin(), ".url"], &self.url)?;
        }
        if settings.is_bare {
            write_head(&repo, layout)?;
        }
        Ok(())
    }

    fn get_objects<'r>(&self, repo: Repo<'r>, layout: &mut Layout) -> Result<Repo<'r>> {
        let follows_tags = self.settings.takes_one_branch() && !self.settings.skips_tags;
        let remote = match &self.source {
            Source::Remote(remote) => &**remote,
            Source::Folder(local) => {
                copy::copy_objects(&local.repo, &repo.git_dir)?;
                let repo = reopen(&repo)?;
                if follows_tags {
                    layout.follow_tags(&repo, &self.listing)?;
                }
                return Ok(repo);
            }
        };
        let mut options = download::Options {
            depth: self.settings.depth,
            accepts_shallow: true,
            includes_tags: follows_tags,
        };
        let repo = download(&repo, remote, &self.listing, &layout.tips()?, options)?;
        if !follows_tags {
            return Ok(repo);
        }
        layout.follow_tags(&repo, &self.listing)?;
        // The server has sent nearly all of these tags along.
        options.depth = None;
        download(&repo, remote, &self.listing, &layout.tips()?, options)
    }

    fn check_out(&self, repo: &Repo, layout: &Layout, reason: &[u8]) -> Result<()> {
        let folder = bytes!["refs/remotes/", self.settings.origin(), "/"];
        if let Some(branch) = self.listing.head_branch()
            && let tracking = bytes![folder, without_category(branch)]
            && let Some(id) = repo.refs.get(&tracking)?
        {
            repo.refs.set_symbolic(&bytes![folder, "HEAD"], &tracking)?;
            repo.append_log(&bytes![folder, "HEAD"], None, id, reason)?;
        }
        let Some(commit) = write_head(repo, layout)? else {
            return Ok(());
        };
        match layout.branch {
            Some(_) => repo.update_ref(b"HEAD", None, commit, reason)?,
            None => repo.append_log(b"HEAD", None, commit, reason)?,
        }
        if self.settings.leaves_files_out {
            return Ok(());
        }
        let tree = repo.tree_of(Some(commit))?;
        if self.settings.wants_submodules && repo.find_path(tree, b".gitmodules")?.is_some() {
            return Err(fatal!(
                "cloning submodules is not supported; leave out --recurse-submodules"
            ));
        }
        repo.check_out_first(tree)
    }
}

/// Makes the folder a repository, and gives the commit that it starts at.
fn write_head(repo: &Repo, layout: &Layout) -> Result<Option<Id>> {
    let peel = |id| {
        let commit = repo.peel_to(id, ObjectKind::Commit)?;
        commit.ok_or_else(|| fatal!("{id} is not a commit"))
    };
    let commit = layout.start.map(peel).transpose()?;
    let text = match (&layout.branch, commit) {
        (Some(branch), _) => bytes!["ref: ", branch, "\n"],
        (None, commit) => format!("{}\n", commit.unwrap_or(crate::object::NULL_ID)).into(),
    };
    repo.cx.write_file(&repo.git_path("HEAD"), &text)?;
    Ok(commit)
}
