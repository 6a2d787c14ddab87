//! Copying the bytes of one file.

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;

use super::{Action, Job, Rules, Sparse};

const BLOCK: u64 = 64 << 10;

pub(super) fn copy_file(
    cx: &Context,
    rules: &Rules,
    job: &Job,
    existing: Option<&Metadata>,
) -> Result<()> {
    let input = cx
        .open(&job.source, Open::READ)
        .context(|| format!("cannot open {} for reading", quote(&job.source)))?;
    let output = open_target(cx, rules, job, existing)?;
    match rules.action {
        Action::AttributesOnly => Ok(()),
        Action::Clone => Err(Errno::Unsupported).context(|| {
            format!(
                "failed to clone {} from {}",
                quote(&job.target),
                quote(&job.source)
            )
        }),
        _ => copy_content(job, &input, &output, rules.sparse),
    }
}

fn open_target(
    cx: &Context,
    rules: &Rules,
    job: &Job,
    existing: Option<&Metadata>,
) -> Result<File> {
    let name = || quote(&job.target);
    let cannot_create = || format!("cannot create regular file {}", name());
    if let Some(existing) = existing {
        let mode = if rules.action == Action::AttributesOnly {
            Open::WRITE
        } else {
            Open::TRUNCATE
        };
        match cx.open(&job.target, mode.existing()) {
            Err(Error::Os(Errno::NotFound)) if existing.is_symlink() => {
                return Err(Error::new(format_args!(
                    "not writing through dangling symlink {}",
                    name()
                )));
            }
            Err(Error::Os(_)) if rules.retries => {
                super::overwrite::remove(cx, &job.target, rules.is_verbose)?
            }
            opened => return opened.context(cannot_create),
        }
    }
    match cx.open(
        &job.target,
        Open::WRITE.exclusive().mode(rules.initial_mode(&job.found)),
    ) {
        Err(Error::Os(Errno::IsDirectory)) if job.target.ends_with(b"/") => {
            Err(Errno::NotDirectory.into())
        }
        opened => opened,
    }
    .context(cannot_create)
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
