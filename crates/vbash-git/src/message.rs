//! The message of a commit or a tag, as the user gives it.

use crate::prelude::*;

#[derive(Default)]
pub struct Message {
    pub paragraphs: Vec<Vec<u8>>,
    file: Option<Vec<u8>>,
}

pub trait HasMessage: Sized + 'static {
    fn message(&mut self) -> &mut Message;

    const MESSAGE_OPTIONS: &'static [Opt<Self>] = &[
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
