//! `mv`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::Follow;

use super::copy::{Clobber, Copier, Job, Preserve, Rules, Vacancy};
use super::operands::each_operand;
use super::placement::{Placement, Places};
use super::rm::remove_moved;

pub(super) static MV: Tool<Settings> = Tool::new(
    "mv",
    "[OPTION]... SOURCE... DESTINATION",
    "Move or rename files",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    placement: Placement,
    rules: Rules,
    strips_slashes: bool,
}

impl Places for Settings {
    fn placement(&mut self) -> &mut Placement {
        &mut self.placement
    }
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-f --force",
        "overwrite without asking (the default)",
        |s| s.rules.clobber = Clobber::Replace,
    ),
    Opt::flag("-i --interactive", "ask before overwriting", |s| {
        s.rules.clobber = Clobber::Ask
    }),
    Opt::flag("-n --no-clobber", "never overwrite", |s| {
        s.rules.clobber = Clobber::Keep
    }),
    Opt::flag("-u --update", "overwrite only older files", |s| {
        s.rules.only_if_newer = true
    }),
    Opt::flag(
        "--strip-trailing-slashes",
        "remove them from each source",
        |s| s.strips_slashes = true,
    ),
    Settings::BACKUP,
    Settings::SUFFIX,
    Settings::TARGET,
    Settings::NO_TARGET,
    Settings::VERBOSE,
    super::security_context(),
];

fn run(
    cx: &Context,
    Settings {
        placement,
        rules,
        strips_slashes,
    }: Settings,
    mut sources: Operands,
) -> Result<()> {
    let destination = placement.take_destination(cx, &mut sources)?;
    let rules = Rules {
        is_move: true,
        is_recursive: true,
        is_verbose: placement.is_verbose,
        follow: Some(Follow::Never),
        preserve: Preserve::ALL,
        ..rules
    };
    let mut copier = Copier::new(
        cx,
        &rules,
        placement.backups_unless_kept(cx, rules.clobber == Clobber::Keep)?,
    );
    each_operand(cx, &sources, |source| {
        let source = if strips_slashes {
            path::trim_slashes(source)
        } else {
            source
        };
        let target = destination.of(source);
        if rules.clobber == Clobber::Keep && is_taken(cx, source)? && is_taken(cx, &target)? {
            return Ok(());
        }
        let found = cx
            .lstat(source)
            .context(|| format!("cannot stat {}", quote(source)))?;
        let job = Job {
            source: source.to_vec(),
            target,
            found,
            is_operand: true,
        };
        let Some(vacancy) = copier.make_room(&job)? else {
            return Ok(());
        };
        let placed = place(cx, &mut copier, &job, &vacancy);
        // From here on the source may be gone, so no later failure may bring the backup back.
        match copier.conclude(&job, &vacancy, placed)? {
            Placed::Renamed => copier.announce("renamed ", &job, &vacancy),
            Placed::Copied => remove_moved(cx, source, rules.is_verbose).map(drop),
            Placed::CopiedInPart => Ok(()),
        }
    })
}

/// Whether a directory has this entry, whatever slashes follow it.
fn is_taken(cx: &Context, name: &[u8]) -> Result<bool> {
    if matches!(path::base_name(name), b"." | b"..") {
        return Ok(false);
    }
    Ok(cx.lstat(path::trim_slashes(name)).optional()?.is_some())
}

enum Placed {
    Renamed,
    Copied,
    CopiedInPart,
}

fn place(cx: &Context, copier: &mut Copier, job: &Job, vacancy: &Vacancy) -> Result<Placed> {
    let names = || (quote(&job.source), quote(&job.target));
    match cx.rename(&job.source, &job.target) {
        Ok(()) => Ok(Placed::Renamed),
        Err(Error::Os(Errno::CrossDevice)) => {
            let is_complete = copier.copy_for_move(job, vacancy)?;
            Ok(if is_complete {
                Placed::Copied
            } else {
                Placed::CopiedInPart
            })
        }
        Err(Error::Os(Errno::Invalid)) => {
            let (source, target) = names();
            Err(Error::new(format_args!(
                "cannot move {source} to a subdirectory of itself, {target}"
            )))
        }
        Err(error) => {
            let (source, target) = names();
            Err(error.context(format_args!("cannot move {source} to {target}")))
        }
    }
}
