//! Redirections.

use smallvec::SmallVec;
use vbash_kernel::{Errno, Fd, File, Lease, Open, ResultExt};

use crate::shell::{Flag, Flow, Outcome, Shell};
use crate::syntax::tree::{Descriptor, Redirect, RedirectOperator, Word};
use crate::text::{Text, parse_integer};

/// What descriptors held before they were redirected.
type Saved = SmallVec<[(Fd, Option<File>); 2]>;

/// What a redirection does to its descriptor.
enum Change {
    Set(File),
    /// Standard output and standard error.
    SetBoth(File),
    /// As `Set`, and then closes the descriptor that the file came from.
    Move(File, Fd),
    Close,
}

fn ambiguous(source: &Text) -> Flow {
    Flow::error(format_args!("{source}: ambiguous redirect"))
}

impl Shell<'_> {
    /// Runs `body` with the redirections in place. Gives `None`, after reporting why, if one of them fails.
    #[inline(never)]
    pub(super) fn with_redirections(
        &mut self,
        redirects: &[Redirect],
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome<Option<u8>> {
        let mut saved = Saved::new();
        let outcome = match redirects
            .iter()
            .try_for_each(|redirect| self.redirect(redirect, &mut saved))
        {
            Ok(()) => {
                self.keeps_redirections = false;
                body(self).map(Some)
            }
            Err(flow) => self.report("", flow).map(|_| None),
        };
        if std::mem::take(&mut self.keeps_redirections) {
            drop(saved);
        } else {
            for (fd, file) in saved.into_iter().rev() {
                self.process.set_fd(fd, file)?;
            }
        }
        // A provider gets a file only now that it is closed, and may refuse it.
        let settled = |status| self.process.status_after_sending(status);
        match outcome {
            Ok(Some(status)) => Ok(Some(settled(status)?)),
            Err(Flow::Return(status)) => Err(Flow::Return(settled(status)?)),
            // There is no status to change, so a later one tells of a failure.
            unfinished => {
                self.process.send_closed_files().optional()?;
                unfinished
            }
        }
    }

    fn redirect(&mut self, redirect: &Redirect, saved: &mut Saved) -> Outcome<()> {
        let change = self.change(redirect)?;
        let fd = match (&redirect.descriptor, &change) {
            (Descriptor::Default, _) => redirect.operator.default_descriptor() as Fd,
            (Descriptor::Number(number), _) => *number as Fd,
            (Descriptor::Variable(name), Change::Close) => {
                let place = self.locate_operand(name)?;
                self.read(&place)?
                    .and_then(|number| Fd::try_from(parse_integer(&number)?).ok())
                    .ok_or_else(|| ambiguous(name))?
            }
            (Descriptor::Variable(name), _) => {
                let fd = self.process.free_fd(10)?;
                if let Err(flow) = self.assign_operand(name, i64::from(fd).into()) {
                    self.report("", flow)?;
                    return Err(Flow::error(format_args!(
                        "{name}: cannot assign fd to variable"
                    )));
                }
                fd
            }
        };
        let is_lasting = matches!(redirect.descriptor, Descriptor::Variable(_))
            && !matches!(change, Change::Close)
            && !self.is_on(Flag::VarredirClose);
        let mut set = |fd: Fd, file: Option<File>| {
            let old = self.process.set_fd(fd, file).context(|| fd)?;
            saved.extend((!is_lasting).then_some((fd, old)));
            Ok(())
        };
        match change {
            Change::Set(file) => set(fd, Some(file)),
            Change::SetBoth(file) => set(1, Some(file.clone())).and_then(|()| set(2, Some(file))),
            Change::Move(_, from) if from == fd => Ok(()),
            // Bash reopens the moved descriptor afterwards only if the new one was open too.
            Change::Move(file, from) if self.process.fd(fd).is_ok() => {
                set(fd, Some(file)).and_then(|()| set(from, None))
            }
            Change::Move(file, from) => {
                set(fd, Some(file)).and_then(|()| Ok(self.process.set_fd(from, None).map(drop)?))
            }
            Change::Close => set(fd, None),
        }
    }

    fn change(&mut self, redirect: &Redirect) -> Outcome<Change> {
        use RedirectOperator::*;
        Ok(match redirect.operator {
            HereDocument | HereDocumentStripped => {
                let parts = redirect
                    .document
                    .as_ref()
                    .and_then(|document| document.get())
                    .map_or(&[][..], |document| &document.parts);
                let text = self
                    .expand_document(parts)
                    .map_err(|flow| self.abandon(flow))?;
                Change::Set(document(&text, b"")?)
            }
            HereString => Change::Set(document(
                &self
                    .expand_word_to_text(&redirect.target)
                    .map_err(|flow| self.abandon(flow))?,
                b"\n",
            )?),
            DuplicateInput | DuplicateOutput => self.duplicate(redirect)?,
            WriteBoth | AppendBoth => Change::SetBoth(self.open_target(redirect)?),
            Read | Write | Append | Clobber | ReadWrite => Change::Set(self.open_target(redirect)?),
        })
    }

    fn expand_target(&mut self, word: &Word) -> Outcome<Text> {
        if self.is_on(Flag::Posix) || word.constant.is_some() {
            let target = self
                .expand_word_to_text(word)
                .map_err(|flow| self.abandon(flow))?;
            let vanishes =
                target.is_empty() && !word.source.iter().any(|byte| b"'\"".contains(byte));
            if vanishes || word.braces.is_some() {
                return Err(ambiguous(&word.source));
            }
            return Ok(target);
        }
        let mut fields = self.scratch.words.take();
        self.expand_word(word, &mut fields)
            .map_err(|flow| self.abandon(flow))?;
        let target = fields
            .pop()
            .filter(|_| fields.is_empty())
            .ok_or_else(|| ambiguous(&word.source));
        self.scratch.words.give(fields);
        target
    }

    fn duplicate(&mut self, redirect: &Redirect) -> Outcome<Change> {
        let target = self.expand_target(&redirect.target)?;
        let digits = target.strip_suffix(b"-").unwrap_or(&target);
        if target == *"-" {
            return Ok(Change::Close);
        } else if digits.iter().all(u8::is_ascii_digit) {
            let from = parse_integer(digits)
                .and_then(|number| Fd::try_from(number).ok())
                .unwrap_or(Fd::MAX);
            if matches!(redirect.descriptor, Descriptor::Number(fd) if fd as Fd == from) {
                return Ok(self.process.fd(from).map_or(Change::Close, Change::Set));
            }
            let file = self.process.fd(from).context(|| &redirect.target.source)?;
            return Ok(if digits.len() < target.len() {
                Change::Move(file, from)
            } else {
                Change::Set(file)
            });
        }
        match (redirect.operator, &redirect.descriptor) {
            (RedirectOperator::DuplicateOutput, Descriptor::Default | Descriptor::Number(1)) => Ok(
                Change::SetBoth(self.open(&target, RedirectOperator::Write)?),
            ),
            _ => Err(ambiguous(&target)),
        }
    }

    pub(in crate::shell) fn open_target(&mut self, redirect: &Redirect) -> Outcome<File> {
        let path = self.expand_target(&redirect.target)?;
        self.open(&path, redirect.operator)
    }

    fn open(&self, path: &Text, operator: RedirectOperator) -> Outcome<File> {
        use RedirectOperator::*;
        if operator != Read && self.is_on(Flag::Restricted) {
            return Err(Flow::error(format_args!(
                "{path}: restricted: cannot redirect output"
            )));
        }
        let mode = match operator {
            Write | WriteBoth if self.is_on(Flag::Noclobber) => {
                match self.process.stat(path).optional()? {
                    Some(metadata) if metadata.is_file() => {
                        return Err(Flow::error(format_args!(
                            "{path}: cannot overwrite existing file"
                        )));
                    }
                    Some(_) => Open::WRITE,
                    None => Open::WRITE.exclusive(),
                }
            }
            Write | WriteBoth | Clobber => Open::TRUNCATE,
            Append | AppendBoth => Open::APPEND,
            ReadWrite => Open::READ_WRITE,
            _ => Open::READ,
        };
        let is_socket = path.starts_with(b"/dev/tcp/") || path.starts_with(b"/dev/udp/");
        Ok(if is_socket {
            Err(Errno::Unsupported.into())
        } else {
            self.process.open(path, mode)
        }
        .context(|| path)?)
    }
}

fn document(text: &[u8], ending: &[u8]) -> vbash_kernel::Result<File> {
    drop(Lease::new(text.len())?);
    File::from_bytes([text, ending].concat())
}
