//! `xargs`

mod items;
mod options;
mod runner;

use vbash_toolkit::framework::prelude::*;

use self::items::Items;
use self::options::{Grouping, MAX_CHARS, OPTIONS, Settings};
use self::runner::Runner;

const DEFAULT_CHARS: usize = 128 << 10;

pub(super) static XARGS: Tool<Settings> = Tool::new(
    "xargs",
    "[OPTION]... [COMMAND [ARG]...]",
    "Run a command with arguments from the input",
    OPTIONS,
    run,
)
.options_first()
.notes("At most 32 commands run at once, whatever -P says.");

fn run(cx: &Context, settings: Settings, mut command: Operands) -> Result<()> {
    let max_chars = settings.max_chars.unwrap_or(DEFAULT_CHARS);
    warn(cx, &settings, max_chars)?;
    if command.is_empty() {
        command.push(b"echo".to_vec());
    }
    let input = match &settings.file {
        Some(name) => cx
            .input(name)
            .context(|| format!("Cannot open input file {}", quote_value(name)))?,
        None => cx.input(b"-")?,
    };
    let mut runner = Runner::new(cx, &settings, &command[0])?;
    let result = if let Grouping::Replacing(marker) = &settings.grouping {
        run_replacing(
            Items::new(cx, &settings, input, max_chars),
            &command,
            marker,
            max_chars,
            &mut runner,
        )
    } else {
        let room = max_chars.checked_sub(size(&command));
        let room = room.ok_or_else(|| {
            Error::new("cannot fit single argument within argument list size limit")
        })?;
        run_appending(
            Items::new(cx, &settings, input, room),
            &command,
            &settings,
            room,
            &mut runner,
        )
    };
    let finished = runner.finish();
    // An earlier command's failure outranks whatever ends the run.
    result.and(finished).map_err(|error| {
        if cx.status() == 0 {
            error
        } else {
            error.with_status(cx.status())
        }
    })
}

fn warn(cx: &Context, settings: &Settings, max_chars: usize) -> Result<()> {
    settings
        .warnings
        .iter()
        .try_for_each(|warning| cx.warn(warning))?;
    if settings.delimiter.is_some() && settings.end_marker.is_some() {
        cx.warn("warning: the -E option has no effect if -0 or -d is used.\n")?;
    }
    if settings.shows_limits {
        let limits = format!(
            "Maximum length of command we could actually use: {MAX_CHARS}\n\
             Size of command buffer we are actually using: {max_chars}\n"
        );
        cx.write_stderr(limits.as_bytes())?;
    }
    Ok(())
}

/// What a command line takes, with the NUL after each word.
fn size(words: &[Vec<u8>]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}

fn run_replacing(
    mut items: Items,
    command: &[Vec<u8>],
    marker: &[u8],
    max_chars: usize,
    runner: &mut Runner,
) -> Result<()> {
    while let Some(item) = items.next()? {
        let mut argv = command[..1].to_vec();
        let mut used = size(&argv);
        for word in &command[1..] {
            tick_bytes(word.len())?;
            let count = word.find_iter(marker).count();
            let len = (word.len() - count * marker.len())
                .saturating_add(count.saturating_mul(item.text.len()));
            if len >= max_chars || marker.is_empty() {
                return Err(Error::new("command too long"));
            }
            used += len + 1;
            if used > max_chars {
                return Err(Error::new("argument list too long"));
            }
            argv.push(word.replace(marker, &item.text));
        }
        runner.run(argv)?;
    }
    Ok(())
}

fn run_appending(
    mut items: Items,
    command: &[Vec<u8>],
    settings: &Settings,
    room: usize,
    runner: &mut Runner,
) -> Result<()> {
    let must_fit = match settings.grouping {
        Grouping::Lines(_) => true,
        Grouping::Items(_) => settings.exits_if_too_long,
        _ => false,
    };
    let mut batch = Batch::default();
    let ended = loop {
        let item = match items.next() {
            Ok(Some(item)) => item,
            Err(error) if must_fit || settings.exits_if_too_long => return Err(error),
            ended => break ended.map(drop),
        };
        if batch.size + item.text.len() + 1 > room {
            if must_fit || batch.items.is_empty() {
                return Err(Error::new("argument list too long"));
            }
            runner.run(batch.take(command))?;
        }
        batch.size += item.text.len() + 1;
        batch.lines += usize::from(item.ends_line);
        batch.items.push(item.text)?;
        if [
            Grouping::Items(batch.items.len()),
            Grouping::Lines(batch.lines),
        ]
        .contains(&settings.grouping)
        {
            runner.run(batch.take(command))?;
        }
    };
    if !batch.items.is_empty() || (ended.is_ok() && !runner.has_run && !settings.skips_empty) {
        runner.run(batch.take(command))?;
    }
    ended
}

/// The items for the next command.
#[derive(Default)]
struct Batch {
    items: Buffer<Vec<u8>>,
    size: usize,
    lines: usize,
}

impl Batch {
    fn take(&mut self, command: &[Vec<u8>]) -> Vec<Vec<u8>> {
        (self.size, self.lines) = (0, 0);
        command
            .iter()
            .cloned()
            .chain(self.items.drain(..))
            .collect()
    }
}
