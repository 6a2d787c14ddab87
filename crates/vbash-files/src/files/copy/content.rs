//! Copying the bytes of one file.

use std::io::SeekFrom;

use vbash_kernel::Rewrite;
use vbash_toolkit::framework::prelude::*;

use super::overwrite::announce_removal;
use super::{Job, Rules, Sparse, Vacancy};

const BLOCK: u64 = 64 << 10;

pub(super) fn copy_file(cx: &Context, rules: &Rules, job: &Job, vacancy: &Vacancy) -> Result<()> {
    let input = cx
        .open(&job.source, Open::READ)
        .context(|| format!("cannot open {} for reading", quote(&job.source)))?;
    let output = open_target(cx, rules, job, vacancy)?;
    if !rules.omits_content {
        if rules.must_clone {
            let (source, target) = (quote(&job.source), quote(&job.target));
            return Err(Errno::Unsupported)
                .context(|| format!("failed to clone {target} from {source}"));
        }
        copy_content(job, &input, output.file(), rules.sparse)?;
    }
    output
        .commit()
        .context(|| format!("error writing {}", quote(&job.target)))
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
    if vacancy.existing.is_none() {
        if job.target.ends_with(b"/") {
            cx.stat(path::dir_name(&job.target))
                .context(cannot_create)?;
            return Err(Errno::NotDirectory).context(cannot_create);
        }
        if rules.is_move || rules.removes_first {
            return replace().context(cannot_create);
        }
        return create(cx, &job.target, mode);
    }
    if vacancy.is_doomed {
        return replace().context(cannot_remove);
    }
    match open_existing(cx, rules, job) {
        Err(Error::Os(_)) if rules.retries => {
            let replacement = replace().context(cannot_remove)?;
            announce_removal(cx, rules, &job.target)?;
            Ok(replacement)
        }
        opened => opened.context(cannot_create),
    }
}

fn create<'a>(cx: &'a Context, name: &[u8], mode: u32) -> Result<Rewrite<'a>> {
    let open = Open::WRITE.mode(mode);
    let file = match cx.open(name, open.exclusive()) {
        Err(Error::Os(Errno::Exists)) if cx.lstat(name)?.is_symlink() => {
            if cx.var("POSIXLY_CORRECT").is_none() {
                return Err(Error::new(format_args!(
                    "not writing through dangling symlink {}",
                    quote(name)
                )));
            }
            cx.open(name, open)
        }
        file => file,
    };
    let file = file.context(|| format!("cannot create regular file {}", quote(name)))?;
    Ok(Rewrite::of_new_file(cx, file))
}

fn open_existing<'a>(cx: &'a Context, rules: &Rules, job: &Job) -> Result<Rewrite<'a>> {
    let mode = if rules.omits_content {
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
