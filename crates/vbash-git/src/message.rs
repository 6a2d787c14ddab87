//! The message of a commit or a tag, as the user gives it.

use crate::prelude::*;

#[derive(Default)]
pub struct Message {
    pub paragraphs: Vec<Vec<u8>>,
    file: Option<Vec<u8>>,
}

pub trait HasMessage: Sized + 'static {
    fn message(&mut self) -> &mut Message;

    const MESSAGE_OPTIONS: OptTable<Self> = opt_table![
        Opt::value(
            "-m --message",
            "TEXT",
            "add a paragraph to the message",
            |s, text| push(&mut s.message().paragraphs, text),
        ),
        Opt::value(
            "-F --file",
            "FILE",
            "take the message from FILE",
            |s, file| set(&mut s.message().file, file),
        ),
        Opt::unsupported("-e --edit", "there is no editor"),
    ];
}

impl Message {
    pub fn read(&self, cx: &Context) -> Result<Option<Buffer>> {
        match (&self.file, &self.paragraphs[..]) {
            (None, []) => Ok(None),
            (None, paragraphs) => Buffer::adopt(bstr::join("\n\n", paragraphs)).map(Some),
            (Some(file), []) => {
                let text = cx.input(file).and_then(|mut input| input.read_all());
                text.context(|| format!("could not read log file '{}'", file.as_bstr()))
                    .map(Some)
            }
            _ => Err(fatal!("options '-m' and '-F' cannot be used together")),
        }
    }
}

/// Drops blanks at the ends of lines, and spare empty lines. Every line ends in a newline.
pub fn tidy(text: &[u8], drops_comments: bool) -> Result<Buffer> {
    if text.contains(&0) {
        return Err(fatal!("a NUL byte in commit log message not allowed."));
    }
    let (mut tidied, mut follows_gap) = (Buffer::new(), false);
    for line in text
        .lines()
        .filter(|line| !(drops_comments && line.starts_with(b"#")))
        .map(<[u8]>::trim_ascii_end)
    {
        tick()?;
        if std::mem::replace(&mut follows_gap, line.is_empty())
            && !line.is_empty()
            && !tidied.is_empty()
        {
            tidied.push(b'\n')?;
        }
        if !line.is_empty() {
            tidied
                .extend_from_slice(line)
                .and_then(|()| tidied.push(b'\n'))?;
        }
    }
    Ok(tidied)
}

/// Adds a line to the trailers at the end of a message, or starts them.
pub fn add_trailer(text: &mut Buffer, line: &[u8]) -> Result<()> {
    if !text.is_empty() && !text.ends_with(b"\n") {
        text.push(b'\n')?;
    }
    let is_gits = |line: &[u8]| {
        line.starts_with(b"Signed-off-by: ") || line.starts_with(b"(cherry picked from commit ")
    };
    let is_trailer = |line: &&[u8]| {
        let key = line.split_once_str(":").map(|(key, _)| key);
        let is_key = |key: &[u8]| {
            key.iter()
                .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        is_gits(line) || key.is_some_and(is_key) || line.starts_with(b" ")
    };
    let has_trailers = text.rsplit_once_str("\n\n").is_some_and(|(_, last)| {
        let (trailers, lines) = (
            last.lines().filter(is_trailer).count(),
            last.lines().count(),
        );
        // Beside a line that git itself adds, a quarter of them will do.
        trailers == lines || last.lines().any(is_gits) && 4 * trailers >= lines
    });
    if !has_trailers {
        text.push(b'\n')?;
    }
    text.extend_from_slice(line)
}

pub fn sign_off(text: &mut Buffer, signer: &crate::object::Signature) -> Result<()> {
    let line = bytes!["Signed-off-by: ", signer.person(), "\n"];
    if text.is_empty() || text.ends_with(&line) {
        return Ok(());
    }
    add_trailer(text, &line)
}
