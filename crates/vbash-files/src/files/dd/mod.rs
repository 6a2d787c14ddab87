//! `dd`

mod ebcdic;
mod operands;
mod report;
mod writer;

use std::io::SeekFrom;

use operands::{Plan, Words};
use vbash_toolkit::framework::prelude::*;
use writer::Writer;

pub(super) static DD: Tool<()> = Tool::new("dd", "[OPERAND]...", "Copy blocks of bytes, converting them", opt_table![], run)
    .notes(
        "Operands: if=FILE of=FILE bs= ibs= obs= cbs= count= skip= seek= status=none|noxfer|progress\n  \
        conv=ascii,ebcdic,ibm,block,unblock,lcase,ucase,swab,sync,sparse,excl,nocreat,notrunc,noerror\n  \
        iflag= and oflag=append,fullblock,directory,nofollow,count_bytes,skip_bytes,seek_bytes\n\
        Flags about caching are accepted: the sandbox has no cache. Progress is shown only at the end.",
    );

/// Zeros are filled in and skipped input is read in steps of this size.
const STEP: usize = 64 << 10;

#[derive(Default)]
struct Records {
    full: u64,
    partial: u64,
}

impl Records {
    fn add(&mut self, length: usize, block_size: usize) {
        *if length == block_size {
            &mut self.full
        } else {
            &mut self.partial
        } += 1;
    }
}

fn run(cx: &Context, (): (), operands: Operands) -> Result<()> {
    let plan = Plan::parse(&operands)?;
    for _ in operands
        .iter()
        .filter(|operand| has_zero_multiplier(operand))
    {
        cx.warn("warning: ‘0x’ is a zero multiplier; use ‘00x’ if that is intended")?;
    }
    let input = plan.input.as_ref().map_or_else(
        || cx.fd(0).context(|| "error reading 'standard input'"),
        |name| open(cx, name, Open::READ, &plan.input_flags),
    )?;
    let output = open_output(cx, &plan)?;
    let (start, mut read, mut writer) = (cx.now(), Records::default(), Writer::new(&plan, output)?);
    cx.attempt(
        skip(cx, &plan, &input).and_then(|()| copy(cx, &plan, &input, &mut read, &mut writer)),
    )?;
    if plan.status.has("none") {
        return Ok(());
    }
    let seconds =
        (!plan.status.has("noxfer")).then(|| cx.now().duration_since(start).as_secs_f64());
    cx.write_stderr(report::summary(&read, &writer, seconds).as_bytes())
}

/// Whether a number looks hexadecimal, which it is not.
fn has_zero_multiplier(operand: &[u8]) -> bool {
    match operand.split_once_str("=") {
        Some((b"if" | b"of", _)) | None => false,
        Some((_, number)) => number.starts_with(b"0x"),
    }
}

fn input_name(plan: &Plan) -> &[u8] {
    plan.input.as_deref().unwrap_or(b"standard input")
}

fn output_name(plan: &Plan) -> &[u8] {
    plan.output.as_deref().unwrap_or(b"standard output")
}

fn open(cx: &Context, name: &[u8], mode: Open, flags: &Words) -> Result<File> {
    if flags.has("nofollow")
        && cx
            .lstat(name)
            .optional()?
            .is_some_and(|found| found.is_symlink())
    {
        Err(Errno::SymlinkLoop.into())
    } else if flags.has("directory")
        && cx
            .stat(name)
            .optional()?
            .is_some_and(|found| !found.is_dir())
    {
        Err(Errno::NotDirectory.into())
    } else {
        cx.open(name, mode)
    }
    .context(|| format!("failed to open {}", quote(name)))
}

fn open_output(cx: &Context, plan: &Plan) -> Result<File> {
    let mode = match if plan.output_flags.has("append") {
        Open::APPEND
    } else {
        Open::WRITE
    } {
        mode if plan.conversions.has("excl") => mode.exclusive(),
        mode if plan.conversions.has("nocreat") => mode.existing(),
        mode => mode,
    };
    let file = plan
        .output
        .as_ref()
        .map_or_else(|| cx.fd(1), |name| open(cx, name, mode, &plan.output_flags))?;
    let (offset, name) = (plan.seek.bytes(plan.output_size()), output_name(plan));
    if plan.output.is_some() && !plan.conversions.has("notrunc") && file.metadata()?.is_file() {
        file.set_len(offset).context(|| {
            format!(
                "failed to truncate to {offset} bytes in output file {}",
                quote(name)
            )
        })?;
    }
    if offset > 0 {
        file.seek(forward(offset))
            .context(|| format!("{}: cannot seek", quote_if_needed(name)))?;
    }
    Ok(file)
}

fn forward(bytes: u64) -> SeekFrom {
    SeekFrom::Current(bytes.try_into().unwrap_or(i64::MAX))
}

fn skip(cx: &Context, plan: &Plan, input: &File) -> Result<()> {
    let mut left = plan.skip.bytes(plan.input_size());
    if i64::try_from(left).is_err() {
        let problem = Error::new("cannot skip: Value too large for defined data type");
        return Err(problem.context(quote_if_needed(input_name(plan))));
    }
    if left > 0
        && let Some(position) = input.seek(forward(left)).optional()?
    {
        let file = input.metadata()?;
        left = if file.is_file() {
            position.saturating_sub(file.size)
        } else {
            0
        };
    }
    let mut scratch = vec![0; left.min(STEP as u64) as usize];
    while left > 0 {
        match read(plan, input, &mut scratch[..left.min(STEP as u64) as usize])? {
            0 if plan.status.has("none") => break,
            0 => {
                return cx.warn(format_args!(
                    "{}: cannot skip to specified offset",
                    quote_if_needed(input_name(plan))
                ));
            }
            count => left -= count as u64,
        }
    }
    Ok(())
}

fn read(plan: &Plan, input: &File, buffer: &mut [u8]) -> Result<usize> {
    input
        .read(buffer)
        .context(|| format!("error reading {}", quote(input_name(plan))))
}

fn copy(
    cx: &Context,
    plan: &Plan,
    input: &File,
    records: &mut Records,
    writer: &mut Writer,
) -> Result<()> {
    let size = plan.input_size();
    let mut left = plan.count.map_or(u64::MAX, |count| count.bytes(size));
    // The kernel may cut a large read short, which Linux does only for pipes and terminals.
    let fills = plan.input_flags.has("fullblock")
        || matches!(input.metadata()?.kind, Kind::File | Kind::CharDevice) && !input.is_terminal();
    let is_text = plan.record_size.is_some()
        && (plan.conversions.has("block") || plan.conversions.has("unblock"));
    let padding = plan
        .conversions
        .has("sync")
        .then_some(if is_text { b' ' } else { 0 });
    let (keeps_blocks, mut block) = (plan.keeps_blocks(), Buffer::new());
    let writing = || format!("error writing {}", quote(output_name(plan)));
    // Short reads count as whole blocks, so less is copied than the user may think.
    let mut warns = keeps_blocks && !fills && plan.count.is_some() && !plan.status.has("none");
    let mut short_read = None;
    while left > 0 {
        let wanted = left.min(size as u64) as usize;
        left -= wanted as u64;
        let mut length = read_block(plan, input, &mut block, wanted, fills)?;
        if length == 0 {
            break;
        }
        if let Some(count) = short_read.filter(|_| warns) {
            let plural = if count == 1 { "" } else { "s" };
            cx.warn(format_args!(
                "warning: partial read ({count} byte{plural}); suggest iflag=fullblock"
            ))?;
            warns = false;
        }
        short_read = (length < wanted).then_some(length);
        records.add(length, size);
        if let Some(padding) = padding {
            block.truncate(length);
            grow(&mut block, size, padding)?;
            length = size;
        }
        if keeps_blocks {
            writer.write_block(&block[..length])
        } else {
            writer.convert(&mut block[..length])
        }
        .context(writing)?;
    }
    writer.finish().context(writing)
}

/// The block grows only as far as there is input, so that `bs=1G` costs nothing on a small file.
fn read_block(
    plan: &Plan,
    input: &File,
    block: &mut Buffer,
    wanted: usize,
    fills: bool,
) -> Result<usize> {
    let mut length = 0;
    loop {
        let end = wanted.min(length + STEP);
        grow(block, end, 0)?;
        let count = read(plan, input, &mut block[length..end])?;
        length += count;
        if count == 0 || length == wanted || !fills {
            return Ok(length);
        }
    }
}

fn grow(block: &mut Buffer, length: usize, filler: u8) -> Result<()> {
    while block.len() < length {
        tick_bytes(STEP)?;
        block.resize(length.min(block.len() + STEP), filler)?;
    }
    Ok(())
}
