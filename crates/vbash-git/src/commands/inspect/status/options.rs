//! The options of `git status`.

use super::{Form, Settings, Untracked};
use crate::diff::Ignored;
use crate::prelude::*;

pub(super) const UNTRACKED: &[(&str, Untracked)] = &[
    ("no", Untracked::No),
    ("normal", Untracked::Folders),
    ("all", Untracked::All),
];

pub const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-s --short", "a line for each path", |s| {
        s.form = Some(Form::Short)
    }),
    Opt::flag("--long --no-short", "in sections, with hints", |s| {
        s.form = Some(Form::Long)
    }),
    Opt::optional(
        "--porcelain",
        "v1|v2",
        "a form for programs",
        |s, version| {
            let forms = [
                ("v1", Form::Porcelain),
                ("1", Form::Porcelain),
                ("v2", Form::PorcelainV2),
                ("2", Form::PorcelainV2),
            ];
            set(
                &mut s.form,
                choose("--porcelain", version.unwrap_or(b"v1"), &forms)?,
            )
        },
    ),
    Opt::flag(
        "-b --branch",
        "show the branch in the short forms too",
        |s| s.shows_branch = Some(true),
    ),
    Opt::flag("--no-branch", "", |s| s.shows_branch = Some(false)),
    Opt::flag("--show-stash", "tell how many stashes there are", |s| {
        s.shows_stash = Some(true)
    }),
    Opt::flag("--no-show-stash", "", |s| s.shows_stash = Some(false)),
    Opt::flag(
        "-v --verbose",
        "show the staged changes; twice, the others too",
        |s| s.verbosity = s.verbosity.saturating_add(1),
    ),
    Opt::optional(
        "--ignore-submodules",
        "none|untracked|dirty|all",
        "which changes of submodules to leave out",
        |s, which| {
            set(
                &mut s.ignored_in_submodules,
                Ignored::named(which.unwrap_or(b"all"))?,
            )
        },
    ),
    Opt::flag("--ahead-behind --no-column", "", |_| {}),
    Opt::optional(
        "-u --untracked-files",
        "no|normal|all",
        "which untracked files to show",
        |s, which| {
            set(
                &mut s.untracked,
                choose("--untracked-files", which.unwrap_or(b"all"), UNTRACKED)?,
            )
        },
    ),
    Opt::optional(
        "--ignored",
        "traditional|matching|no",
        "show ignored files too",
        |s, mode| {
            let modes = [
                ("traditional", (true, false)),
                ("matching", (true, true)),
                ("no", (false, false)),
            ];
            (s.shows_ignored, s.shows_ignored_folders_whole) =
                choose("--ignored", mode.unwrap_or(b"traditional"), &modes)?;
            Ok(())
        },
    ),
    Opt::flag("-z --null", "end records with NUL", |s| {
        s.is_nul_terminated = true
    }),
    Opt::flag("--no-renames", "do not detect renames", |s| {
        s.finds_renames = Some(false)
    }),
    Opt::flag("--renames --find-renames", "", |s| {
        s.finds_renames = Some(true)
    }),
];
