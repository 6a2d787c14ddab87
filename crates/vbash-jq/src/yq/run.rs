//! Feeding the documents of files to an expression.

use vbash_toolkit::framework::prelude::*;

use super::convert::{self, Encoding};
use super::eval::Scope;
use super::node::{Arena, NULL, Node, Nodes};
use super::print::Printer;
use super::syntax::Program;
use super::yaml;
use crate::formats::{Format, decode};

/// What to do with the text after a file's front matter.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FrontMatter {
    Extract,
    Process,
}

pub(crate) struct Job<'j> {
    pub(crate) program: &'j Program,
    /// The expression gets all documents at once.
    pub(crate) is_joint: bool,
    /// The format of each file.
    pub(crate) inputs: Vec<Format>,
    pub(crate) front_matter: Option<FrontMatter>,
    pub(crate) output: Encoding,
    pub(crate) indent: usize,
    pub(crate) has_compact_sequences: bool,
    pub(crate) is_pretty: bool,
    pub(crate) unwraps_scalars: bool,
    pub(crate) omits_separators: bool,
    pub(crate) ends_with_nul: bool,
    /// It names a file for each result.
    pub(crate) split_name: Option<Program>,
    pub(crate) needs_truth: bool,
    pub(crate) is_in_place: bool,
}

/// What the input has besides its nodes.
#[derive(Default)]
struct Leftovers {
    /// The text after the front matter.
    body: Buffer,
    /// What writing a document in its own format would lose.
    lost: Option<&'static str>,
}

impl Job<'_> {
    /// Writes the results for `files` to `out`, and gives their number.
    pub(crate) fn run(&self, cx: &Context, files: &[Vec<u8>], out: &Output) -> Result<usize> {
        let mut printer = Printer {
            job: self,
            out: out.clone(),
            previous: None,
            count: 0,
            has_printed_truth: false,
        };
        let mut document_count = 0;
        let mut leftovers = Leftovers::default();
        let batch = if self.is_joint { files.len().max(1) } else { 1 };
        for start in (0..files.len().max(1)).step_by(batch) {
            let arena = Arena::default();
            let mut documents = Nodes::new();
            for (index, name) in files.iter().enumerate().skip(start).take(batch) {
                documents.extend_from_slice(&self.read(
                    cx,
                    &arena,
                    name,
                    index,
                    &mut leftovers,
                )?)?;
            }
            document_count += documents.len();
            if document_count == 0 && start + batch >= files.len() {
                documents.push(arena.scalar(NULL, ""))?;
            }
            let scope = Scope {
                cx,
                arena: &arena,
                files,
                variables: None,
                is_read_only: false,
            };
            for input in documents.chunks(if self.is_joint { usize::MAX } else { 1 }) {
                for &result in scope.eval(&self.program.expression, input)?.iter() {
                    if let Some(lost) = leftovers.lost.filter(|_| input.contains(&result)) {
                        cx.warn(format_args!("the document is written without its {lost}"))?;
                    }
                    printer.print(scope, result)?;
                }
            }
        }
        out.write(&leftovers.body)?;
        if self.needs_truth && !printer.has_printed_truth {
            return Err(Error::new("no matches found"));
        }
        Ok(printer.count)
    }

    /// Whether every comment of `source` is written again, which holds if every # is.
    fn keeps_comments(&self, source: &[u8], documents: &[Node]) -> Result<bool> {
        let count = |text: &[u8]| memchr::memchr_iter(b'#', text).count();
        let mut kept = 0;
        for &document in documents {
            if self.output == Encoding::Data(Format::Yaml) {
                kept += count(&document.get().comments.leading);
                kept += count(&yaml::write(document, self.indent, false)?);
            } else {
                let mut nodes = Nodes::new();
                document.descendants(true, &mut nodes)?;
                kept += nodes.iter().map(|node| count(&node.text())).sum::<usize>();
            }
        }
        Ok(kept >= count(source))
    }

    fn read<'a>(
        &self,
        cx: &Context,
        arena: &'a Arena<'a>,
        name: &[u8],
        index: usize,
        leftovers: &mut Leftovers,
    ) -> Result<Nodes<'a>> {
        let content = cx.input(name).and_then(|mut input| input.read_all());
        let content = content.map_err(|error| match error {
            Error::Os(errno) => Error::new(format_args!(
                "open {}: {}",
                name.as_bstr(),
                errno.to_string().to_lowercase()
            )),
            _ => error,
        })?;
        let mut data = &content[..];
        if let Some(front_matter) = self.front_matter.filter(|_| index == 0) {
            let (front, rest) = data.split_at(data.find("\n---").map_or(data.len(), |at| at + 1));
            data = front;
            if front_matter == FrontMatter::Process {
                leftovers.body.extend_from_slice(rest)?;
            }
        }
        let keeps_leading = index == 0 || !self.is_joint;
        let format = self.inputs[index];
        let mut extra = None;
        let documents = match format {
            Format::Yaml if keeps_leading => {
                decode(data).and_then(|text| read_with_leading(arena, text))
            }
            Format::Yaml => convert::read(arena, Format::Yaml, data),
            format => format.read(data).map(|documents| {
                extra = documents.extra;
                convert::from_values(arena, format, &documents.values)
            }),
        };
        let documents = documents.context(|| format!("bad file '{}'", name.as_bstr()))?;
        leftovers.lost = extra.filter(|_| self.output == Encoding::Data(format));
        if self.is_in_place && index == 0 {
            if let Some(lost) = extra {
                return Err(Error::new(format_args!(
                    "the file would lose its {lost}, so it is left as it was; --jq rewrites it anyway"
                )));
            }
            if format == Format::Yaml && !self.keeps_comments(data, &documents)? {
                cx.warn(format_args!(
                    "{}: not all of its comments can be kept",
                    name.as_bstr()
                ))?;
            }
        }
        for (position, document) in documents.iter().enumerate() {
            let mut attributes = document.edit();
            attributes.origin.file = index;
            attributes.origin.document = position;
            attributes.is_joint = self.is_joint;
        }
        Ok(documents)
    }
}

fn read_with_leading<'a>(arena: &'a Arena<'a>, text: &str) -> Result<Nodes<'a>> {
    let (leading, rest) = yaml::split_leading(text);
    // Empty lines take its place, so that messages count lines as the file does.
    let mut blanked = crate::Text::from("\n").repeated(leading.matches('\n').count());
    blanked.push(rest.as_bytes());
    let mut documents = yaml::read(arena, super::node::as_str(&blanked))?;
    if documents.is_empty() && !leading.is_empty() {
        documents.push(arena.scalar(NULL, ""))?;
    }
    if let Some(first) = documents.first().copied() {
        first.edit().comments.leading = leading.into();
    }
    Ok(documents)
}
