//! `ed`: its options, and the loop that reads commands and reports their errors.

mod address;
mod commands;
mod cursor;
mod files;
mod global;
mod lines;
mod print;
mod substitute;

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::regex::Regex;

use self::cursor::Cursor;
use self::global::CommandList;
use self::lines::{LineId, Lines};
use self::substitute::Substitution;

pub(super) static ED: Tool<Settings> = Tool::new(
    "ed",
    "[OPTION]... [FILE]",
    "Edit a file with the commands in standard input",
    OPTIONS,
    run,
)
.notes(
    "An error prints ?, which -v explains, and makes the status 1. It ends a script that is a regular file.\n\
     Commands from a pipe or a here-document go on after it.",
);

#[derive(Default)]
pub(super) struct Settings {
    is_extended: bool,
    is_loose: bool,
    prompt: Option<Vec<u8>>,
    is_quiet: bool,
    is_restricted: bool,
    is_scripted: bool,
    is_verbose: bool,
    strips_returns: bool,
}

#[rustfmt::skip]
const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-E --extended-regexp", "use extended regular expressions", |s| s.is_extended = true),
    Opt::flag("-l --loose-exit-status", "exit with 0 even if a command fails", |s| s.is_loose = true),
    Opt::value("-p --prompt", "STRING", "prompt for commands with STRING", |s, text| set(&mut s.prompt, text)),
    Opt::flag("-q --quiet --silent", "print nothing on standard error", |s| s.is_quiet = true),
    Opt::flag("-r --restricted", "allow no shell, and no file in another folder", |s| s.is_restricted = true),
    Opt::flag("-s --script", "print no byte counts, and no ! after a shell command", |s| s.is_scripted = true),
    Opt::flag("-v --verbose", "explain each error", |s| s.is_verbose = true),
    Opt::flag("--strip-trailing-cr", "read CRLF as LF", |s| s.strips_returns = true),
    Opt::unsupported("-G --traditional", "only today's commands are implemented"),
];

/// How a command ends, unless it fails.
#[derive(PartialEq)]
enum Flow {
    Continue,
    Quit,
    /// It was refused, since changes would be lost. It is obeyed if it comes again at once.
    Unsaved,
}

struct Editor<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    script: Input,
    script_line: usize,
    /// While a global command runs, this takes the place of the script.
    command_list: Option<CommandList>,
    command: Cursor,
    lines: Lines,
    marks: [Option<LineId>; 26],
    cut_buffer: Buffer<LineId>,
    /// The default file, or nothing.
    file: Vec<u8>,
    is_binary: bool,
    /// The last line of a binary file, if it had no newline.
    unterminated: Option<LineId>,
    last_regex: Option<Rc<Regex>>,
    last_substitution: Option<Substitution>,
    last_script: Option<Buffer>,
    last_error: String,
    has_just_warned: bool,
    shows_prompt: bool,
    window_height: usize,
}

fn run(cx: &Context, mut settings: Settings, mut operands: Operands) -> Result<()> {
    // This is the older way to write -s, which scripts that pipe `diff -e` still use.
    if operands.first().is_some_and(|first| first == b"-") {
        operands.remove(0);
        settings.is_scripted = true;
    }
    let script = cx.input(b"-")?;
    let stops_at_errors = script.file().metadata()?.is_file();
    let mut editor = Editor {
        cx,
        shows_prompt: settings.prompt.is_some(),
        settings,
        script,
        script_line: 0,
        command_list: None,
        command: Cursor::default(),
        lines: Lines::default(),
        marks: [None; 26],
        cut_buffer: Buffer::new(),
        file: Vec::new(),
        is_binary: false,
        unterminated: None,
        last_regex: None,
        last_substitution: None,
        last_script: None,
        last_error: String::new(),
        has_just_warned: false,
        window_height: 22,
    };
    if let Some(name) = operands.into_iter().next() {
        let allowed = editor.check_restriction(&name);
        match allowed.and_then(|()| editor.open(name)) {
            Ok(()) => {}
            Err(Error::Stopped) => return Err(Error::Stopped),
            Err(_) if stops_at_errors => {
                cx.set_status(2);
                return Ok(());
            }
            Err(error) => editor.last_error = error.to_string(),
        }
    }
    editor.run_script(stops_at_errors)
}

impl Editor<'_> {
    fn run_script(&mut self, stops_at_errors: bool) -> Result<()> {
        loop {
            if self.shows_prompt {
                let prompt = self.settings.prompt.as_deref();
                self.cx.out.write(prompt.unwrap_or(b"*"))?;
            }
            let line = self.next_line()?;
            let is_at_end = line.is_none();
            let flow = match line {
                Some(line) => {
                    self.command = Cursor::new(line);
                    self.run_command()
                }
                None => Ok(self.quit(b'q')),
            };
            self.has_just_warned = flow == Ok(Flow::Unsaved);
            self.last_error = match flow {
                Ok(Flow::Continue) => continue,
                Ok(Flow::Quit) => return Ok(()),
                Ok(Flow::Unsaved) => "Warning: buffer modified".into(),
                Err(Error::Stopped) => return Err(Error::Stopped),
                Err(error) => error.to_string(),
            };
            self.cx.out.line(b"?")?;
            if !self.settings.is_loose {
                self.cx.set_status(if is_at_end { 2 } else { 1 });
            }
            if self.settings.is_verbose {
                if stops_at_errors {
                    write!(self.cx.out, "script, line {}: ", self.script_line)?;
                }
                self.cx.out.line(self.last_error.as_bytes())?;
            }
            if stops_at_errors {
                return Ok(());
            }
        }
    }

    /// The next line of commands or text. A last one without a newline may have been cut short, and is dropped.
    fn next_line(&mut self) -> Result<Option<Buffer>> {
        tick()?;
        let line = match &mut self.command_list {
            Some(list) => list.next_line(),
            None => {
                let line = self.script.line()?;
                self.script_line += usize::from(line.is_some());
                line.and_then(|line| line.strip_suffix(b"\n"))
            }
        };
        line.map(|line| Buffer::adopt(line.to_vec())).transpose()
    }

    fn required_line(&mut self) -> Result<Buffer> {
        let line = self.next_line()?;
        line.ok_or_else(|| Error::new("Unexpected end-of-file"))
    }
}
