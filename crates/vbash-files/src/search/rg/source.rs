//! What `rg` reads for a file: its bytes, or what a preprocessor, a decompressor or a decoder makes of them.

use encoding_rs::Encoding;
use vbash_kernel::Child;
use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;

use super::files::Found;
use super::options::Settings;
use crate::search::output_of;
use crate::search::screen::Screened;
use crate::search::sieve::Globs;

pub(super) struct Opener<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    preprocessed: Globs,
    encoding: Option<&'static Encoding>,
    heeds_marks: bool,
}

/// A file that is being read, and the processes that feed it.
pub(super) struct Source {
    pub(super) input: Input,
    feeders: Vec<Child>,
}

impl<'a> Opener<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings) -> Result<Self> {
        let unknown = |name: &[u8]| {
            Error::new(format_args!(
                "grep config error: unknown encoding: {}",
                name.as_bstr()
            ))
        };
        let label = settings.encoding.as_deref();
        let encoding = label.filter(|&name| name != b"auto" && name != b"none");
        let encoding = encoding
            .map(|name| Encoding::for_label(name).ok_or_else(|| unknown(name)))
            .transpose()?;
        let preprocessed = Globs::new(&cx.cwd(), settings.preprocessor_globs.clone())?;
        Ok(Self {
            cx,
            settings,
            preprocessed,
            encoding,
            heeds_marks: label != Some(b"none"),
        })
    }

    pub(super) fn open(&self, name: &[u8], found: Found) -> Result<Source> {
        let preprocessor = self.settings.preprocessor.as_deref();
        let preprocessor = preprocessor
            .filter(|_| name != b"-" && self.preprocessed.verdict(name, false) != Some(true));
        let format = Format::from_file_name(name).filter(|_| self.settings.searches_archives);
        let fed = |(input, child)| Source {
            input,
            feeders: vec![child],
        };
        let mut source = match (preprocessor, format) {
            (Some(program), _) => fed(output_of(self.cx, &[program, name])?),
            (_, Some(format)) => fed(output_of(
                self.cx,
                &[format.program().as_bytes(), b"-dc", b"--", name],
            )?),
            _ => Source {
                input: match found {
                    Found::Named => self.cx.input(name)?,
                    Found::InTree(Screened::Loaded(file)) => Input::scan(file.into_file())?,
                    Found::InTree(_) => Input::scan(self.cx.open(name, Open::SCAN)?)?,
                },
                feeders: Vec::new(),
            },
        };
        if !self.heeds_marks {
            return Ok(source);
        }
        let start = source.input.peek(1)?;
        let start = if matches!(start, [0xef | 0xfe | 0xff, ..]) {
            source.input.peek(3)?
        } else {
            start
        };
        match Encoding::for_bom(start)
            .map(|(marked, _)| marked)
            .or(self.encoding)
        {
            Some(encoding) => self.decode(source, encoding),
            None => Ok(source),
        }
    }

    fn decode(
        &self,
        Source {
            mut input,
            mut feeders,
        }: Source,
        encoding: &'static Encoding,
    ) -> Result<Source> {
        let (reader, writer) = vbash_kernel::pipe();
        feeders.push(self.cx.spawn(move |_| {
            let (mut decoder, mut decoded) = (encoding.new_decoder(), Buffer::new());
            loop {
                let chunk = input.chunk()?.unwrap_or_default();
                decoded.resize(
                    decoder
                        .max_utf8_buffer_length(chunk.len())
                        .unwrap_or(usize::MAX),
                    0,
                )?;
                let (_, _, len, _) = decoder.decode_to_utf8(chunk, &mut decoded, chunk.is_empty());
                writer.write_all(&decoded[..len])?;
                if chunk.is_empty() {
                    return Ok(0);
                }
            }
        })?);
        Ok(Source {
            input: Input::new(reader),
            feeders,
        })
    }
}

impl Source {
    /// Fails if a feeder did. One that was only cut short ends by a signal.
    pub(super) fn close(self, cx: &Context) -> Result<()> {
        drop(self.input);
        self.feeders.iter().rev().try_for_each(|child| {
            match cx.wait(child).context(|| "cannot run the preprocessor")? {
                vbash_kernel::Status::Exited(code @ 1..128) => Err(Error::new(format_args!(
                    "its reader ended with status {code}"
                ))),
                _ => Ok(()),
            }
        })
    }
}
