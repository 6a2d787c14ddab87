//! Copying the bytes of one file.

use std::io::SeekFrom;

use vbash_kernel::Rewrite;
use vbash_toolkit::framework::prelude::*;

use super::overwrite::announce_removal;
use super::{Action, Job, Rules, Sparse, Vacancy};

const BLOCK: u64 = 64 << 10;

pub(super) fn copy_file(cx: &Context, rules: &Rules, job: &Job, vacancy: &Vacancy) -> Result<()> {
    let input = cx
        .open(&job.source, Open::READ)
        .context(|| format!("cannot open {} for reading", quote(&job.source)))?;
    let output = open_target(cx, rules, job, vacancy)?;
    match rules.action {
        Action::AttributesOnly => Ok(()),
        Action::Clone => Err(Errno::Unsupported).context(|| {
            format!(
                "failed to clone {} from {}",
                quote(&job.target),
                quote(&job.source)
            )
        }),
        _ => {
            copy_content(job, &input, output.file(), rules.sparse)?;
            output
                .commit()
                .context(|| format!("error writing {}", quote(&job.target)))
        }
    }
}

/// What is at the target stays whole until the result is committed.
fn open_target<'a>(
    cx: &'a Context,
    rules: &Rules,
    job: &Job,
    vacancy: &Vacancy,
) -> Result<Rewrite<'a>> {
    let name = || quote(&job.target);
    let cannot_create = || format!("cannot create regular file {}", name());
    let cannot_remove = || format!("cannot remove {}", name());
    let mode = rules.initial_mode(&job.found);
    let replace = || cx.replace_anew(&job.target, mode).map(Rewrite::from);
    let Some(existing) = &vacancy.existing else {
        return if job.target.ends_with(b"/") {
            Err(Errno::NotDirectory.into())
        } else if rules.is_move || rules.removes_first {
            replace()
        } else {
            let file = cx.open(&job.target, Open::WRITE.exclusive().mode(mode));
            file.map(|file| Rewrite::of_new_file(cx, file))
        }
        .context(cannot_create);
    };
    if vacancy.is_doomed {
        return replace().context(cannot_remove);
    }
    if existing.is_symlink() && cx.stat(&job.target) == Err(Errno::NotFound.into()) {
        return Err(Error::new(format_args!(
            "not writing through dangling symlink {}",
            name()
        )));
    }
    match open_existing(cx, rules, job) {
        Err(Error::Os(_)) if rules.retries && rules.action != Action::AttributesOnly => {
            let replacement = replace().context(cannot_remove)?;
            announce_removal(cx, rules, &job.target)?;
            Ok(replacement)
        }
        opened => opened.context(cannot_create),
    }
}

fn open_existing<'a>(cx: &'a Context, rules: &Rules, job: &Job) -> Result<Rewrite<'a>> {
    let mode = if rules.action == Action::AttributesOnly {
        Open::WRITE
    } else if job.found.kind == Kind::CharDevice {
        // `cp /dev/null log` must work when there is no room for a draft.
        Open::TRUNCATE
    } else {
        return cx.rewrite(&job.target);
    };
    Ok(Rewrite::of_new_file(cx, cx.open(&job.target, mode)?))
}

fn copy_content(job: &Job, input: &File, output: &File, sparse: Sparse) -> Result<()> {
    let source = &job.found;
    let has_holes = source.is_file() && source.blocks < source.size / 512;
    let makes_holes = (sparse == Sparse::Always || sparse == Sparse::IfSourceIs && has_holes)
        && output.metadata()?.is_file();
    let mut block = vec![
        0;
        if source.is_file() {
            source.size.clamp(512, BLOCK)
        } else {
            BLOCK
        } as usize
    ];
    let writing = || format!("error writing {}", quote(&job.target));
    let mut length = 0;
    loop {
        let count = input
            .read(&mut block)
            .context(|| format!("error reading {}", quote(&job.source)))?;
        length += count as u64;
        match &block[..count] {
            [] if makes_holes => return output.set_len(length).context(writing),
            [] => return Ok(()),
            bytes if makes_holes && bytes.iter().fold(0, |bits, byte| bits | byte) == 0 => {
                output.seek(SeekFrom::Start(length)).map(drop)
            }
            bytes => output.write_all(bytes),
        }
        .context(writing)?;
    }
}
