//! `dos2unix` and `unix2dos`

mod text;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use self::text::Text;
use super::iconv::charset::Charset;

pub(super) static DOS2UNIX: Tool<Settings> = Tool::new(
    "dos2unix",
    "[OPTION]... [FILE]...",
    "Turn CRLF line endings into LF, in place",
    OPTIONS,
    run,
)
.rewrite(|args| {
    let words: [&[u8]; 9] = [
        b"-ascii", b"-ul", b"-ub", b"-iso", b"-1252", b"-437", b"-850", b"-860", b"-863",
    ];
    args.iter_mut()
        .filter(|arg| words.contains(&&arg[..]))
        .for_each(|arg| arg.insert(0, b'-'));
    Ok(())
});
pub(super) static UNIX2DOS: Tool<Settings> =
    DOS2UNIX.alias("unix2dos", "Turn LF line endings into CRLF, in place");

#[derive(Default)]
pub(super) struct Settings {
    /// Each with whether `-n` was in force.
    files: Vec<(Vec<u8>, bool)>,
    makes_new_files: bool,
    keeps_mark: Option<bool>,
    adds_mark: bool,
    adds_newline: bool,
    seven_bit: bool,
    for_mac: bool,
    force: bool,
    keeps_date: bool,
    keeps_utf16: bool,
    assumed: Option<Charset>,
    quiet: bool,
    links: Links,
    info: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Links {
    #[default]
    Skip,
    Follow,
    Replace,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::operand(|s, name| push(&mut s.files, (name.to_vec(), s.makes_new_files))),
    Opt::flag(
        "-n --newfile",
        "the files that follow are pairs: read one, write the other",
        |s| s.makes_new_files = true,
    ),
    Opt::flag(
        "-o --oldfile",
        "the files that follow are converted in place",
        |s| s.makes_new_files = false,
    ),
    Opt::flag(
        "-b --keep-bom",
        "keep a byte order mark, as unix2dos does",
        |s| s.keeps_mark = Some(true),
    ),
    Opt::flag("-r --remove-bom", "remove it, as dos2unix does", |s| {
        (s.keeps_mark, s.adds_mark) = (Some(false), false)
    }),
    Opt::flag("-m --add-bom", "add one", |s| s.adds_mark = true),
    Opt::flag("--ascii", "change only line endings; also -ascii", |s| {
        s.seven_bit = false
    }),
    Opt::flag("-7", "turn bytes that are not ASCII into spaces", |s| {
        s.seven_bit = true
    }),
    Opt::value(
        "-c --convmode",
        "MODE",
        "ascii, 7bit or mac (CR in place of CRLF)",
        |s, mode| {
            let modes = [
                ("ascii", (false, false)),
                ("7bit", (true, false)),
                ("mac", (false, true)),
            ];
            choose("--convmode", &mode.to_ascii_lowercase(), &modes)
                .map(|chosen| (s.seven_bit, s.for_mac) = chosen)
        },
    ),
    Opt::flag("-f --force", "convert binary files too", |s| s.force = true),
    Opt::flag("-s --safe", "skip binary files", |s| s.force = false),
    Opt::optional(
        "-i --info",
        "FLAGS",
        "only describe the files; flags are any of dumbtchp0",
        |s, flags| match flags
            .unwrap_or_default()
            .iter()
            .find(|flag| !b"dumbtchp0".contains(flag))
        {
            Some(&flag) => Err(Error::new(format_args!(
                "wrong flag '{}' for option -i or --info",
                char::from(flag)
            ))),
            None => set(&mut s.info, flags.unwrap_or_default()),
        },
    ),
    Opt::flag("-k --keepdate", "keep the time of the last change", |s| {
        s.keeps_date = true
    }),
    Opt::flag("-l --newline", "double each line ending", |s| {
        s.adds_newline = true
    }),
    Opt::flag("-q --quiet", "print no message", |s| s.quiet = true),
    Opt::flag("-u --keep-utf16", "do not turn UTF-16 into UTF-8", |s| {
        s.keeps_utf16 = true
    }),
    Opt::flag("--assume-utf16le --ul", "also -ul", |s| {
        s.assumed = Some(Charset::Wide {
            size: 2,
            is_big_endian: Some(false),
        })
    }),
    Opt::flag("--assume-utf16be --ub", "also -ub", |s| {
        s.assumed = Some(Charset::Wide {
            size: 2,
            is_big_endian: Some(true),
        })
    }),
    Opt::flag("-F --follow-symlink", "convert the targets of links", |s| {
        s.links = Links::Follow
    }),
    Opt::flag(
        "-R --replace-symlink",
        "replace links with converted files",
        |s| s.links = Links::Replace,
    ),
    Opt::flag("-S --skip-symlink", "leave links alone", |s| {
        s.links = Links::Skip
    }),
    Opt::flag(
        "--allow-chown --no-allow-chown",
        "has no effect: there is one user",
        |_| {},
    ),
    Opt::unsupported("--iso --1252 --437 --850 --860 --863", "use iconv"),
    Opt::unsupported("-v --verbose", "use -i"),
];

fn run(cx: &Context, settings: Settings, _: Operands) -> Result<()> {
    let job = Job {
        cx,
        settings: &settings,
        to_dos: cx.name() == "unix2dos",
    };
    if settings
        .info
        .as_ref()
        .is_some_and(|flags| flags.contains(&b'h'))
    {
        job.print_info(
            ["DOS", "UNIX", "MAC", "BOM", "TXTBIN"].map(String::from),
            b"FILE",
        )?;
    }
    if settings.files.is_empty() {
        let text = Text::read(&mut cx.input(b"-")?, settings.assumed)?;
        return match settings.info {
            Some(_) => job.describe(&text, b""),
            None if job.skips_binary(&text, b"stdin")? => {
                cx.set_status(1);
                Ok(())
            }
            None => cx.out.write(&text.convert(&settings, job.to_dos)?),
        };
    }
    let mut files = settings.files.iter();
    while let Some((source, has_target)) = files.next() {
        let missing = || {
            Error::new(format_args!(
                "target of file {} not specified in new-file mode",
                source.as_bstr()
            ))
        };
        let target = has_target
            .then(|| files.next().ok_or_else(missing))
            .transpose()?;
        cx.attempt(
            job.process(source, target.map(|(name, _)| &name[..]))
                .context(|| source.as_bstr()),
        )?;
    }
    Ok(())
}

struct Job<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    to_dos: bool,
}

impl Job<'_> {
    fn tell(&self, message: std::fmt::Arguments) -> Result<()> {
        if self.settings.quiet {
            Ok(())
        } else {
            self.cx.warn(message)
        }
    }

    fn process(&self, source: &[u8], new_file: Option<&[u8]>) -> Result<()> {
        let (cx, shown, mut target) = (
            self.cx,
            source.as_bstr(),
            new_file.unwrap_or(source).to_vec(),
        );
        let found = cx.stat(source);
        if let Some(error) = found.as_ref().err().filter(|_| !self.settings.quiet) {
            cx.set_status(if matches!(error, Error::Os(Errno::NotFound)) {
                2
            } else {
                1
            });
            cx.warn(format_args!("{shown}: {error}"))?;
        }
        let Some(metadata) = found.optional()?.filter(Metadata::is_file) else {
            return self.tell(format_args!("Skipping {shown}, not a regular file."));
        };
        let text = Text::read(
            &mut Input::new(cx.open(source, Open::READ)?),
            self.settings.assumed,
        )?;
        match self.settings.links {
            _ if self.settings.info.is_some() => return self.describe(&text, source),
            _ if !cx
                .lstat(&target)
                .optional()?
                .is_some_and(|entry| entry.is_symlink()) => {}
            Links::Skip => {
                return self.tell(format_args!("Skipping symbolic link {}.", target.as_bstr()));
            }
            Links::Follow => target = cx.canonicalize(&target)?,
            Links::Replace => {}
        }
        if self.skips_binary(&text, source)? {
            return Ok(());
        }
        let replacement = cx.replace(&target)?;
        replacement
            .file()
            .write_all(&text.convert(self.settings, self.to_dos)?)?;
        cx.chmod(
            replacement.path(),
            metadata.mode & 0o777 & !new_file.map_or(0, |_| cx.umask()),
        )?;
        if self.settings.keeps_date {
            cx.set_times(
                replacement.path(),
                Some(metadata.accessed),
                Some(metadata.modified),
                true,
            )?;
        }
        replacement.commit()?;
        self.announce(&text, source, new_file)
    }

    fn announce(&self, text: &Text, source: &[u8], new_file: Option<&[u8]>) -> Result<()> {
        let wide = text.mark.filter(|&mark| mark != "UTF-8");
        let from = wide.map(|mark| format!("{mark} ")).unwrap_or_default();
        let to = if wide.is_some() && !self.settings.keeps_utf16 {
            "UTF-8 "
        } else {
            &from
        };
        let system = if !self.to_dos {
            "Unix"
        } else if self.settings.for_mac {
            "Mac"
        } else {
            "DOS"
        };
        let target = new_file.map_or(to.into(), |name| format!("{to}file {} in ", name.as_bstr()));
        self.tell(format_args!(
            "converting {from}file {} to {target}{system} format...",
            source.as_bstr()
        ))
    }

    fn skips_binary(&self, text: &Text, name: &[u8]) -> Result<bool> {
        let Some((byte, line)) = text.binary_symbol().filter(|_| !self.settings.force) else {
            return Ok(false);
        };
        self.tell(format_args!(
            "Binary symbol 0x{byte:02X} found at line {line}"
        ))?;
        self.tell(format_args!("Skipping binary file {}", name.as_bstr()))
            .map(|()| true)
    }

    fn has_flag(&self, flag: u8) -> bool {
        self.settings
            .info
            .as_ref()
            .is_some_and(|flags| flags.contains(&flag))
    }

    fn describe(&self, text: &Text, name: &[u8]) -> Result<()> {
        let (breaks, is_binary) = (text.count_breaks(), text.binary_symbol().is_some());
        if self.has_flag(b'c')
            && (breaks[usize::from(self.to_dos)] == 0 || is_binary && !self.settings.force)
        {
            return Ok(());
        }
        let [dos, unix, mac] = breaks.map(|count| count.to_string());
        let (mark, kind) = (
            text.mark.unwrap_or("no_bom"),
            if is_binary { "binary" } else { "text" },
        );
        self.print_info(
            [dos, unix, mac, mark.into(), kind.into()],
            if self.has_flag(b'p') {
                path::base_name(name)
            } else {
                name
            },
        )
    }

    fn print_info(&self, [dos, unix, mac, mark, kind]: [String; 5], name: &[u8]) -> Result<()> {
        let fields = [
            format!("{dos:>6}"),
            format!("{unix:>6}"),
            format!("{mac:>6}"),
            format!("{mark:8}"),
            format!("{kind:6}"),
        ];
        let shows_all = !b"dumbtc".iter().any(|&flag| self.has_flag(flag));
        let shown = fields
            .iter()
            .zip(b"dumbt")
            .filter(|&(_, &flag)| shows_all || self.has_flag(flag));
        let line: String = shown.flat_map(|(field, _)| ["  ", field]).collect();
        let gap: &[u8] = if line.is_empty() || name.is_empty() {
            b""
        } else {
            b"  "
        };
        self.cx.out.write(
            &[
                line.as_bytes(),
                gap,
                name,
                &[super::terminator(self.has_flag(b'0'))],
            ]
            .concat(),
        )
    }
}
