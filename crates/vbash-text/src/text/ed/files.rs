//! Reading and writing files, and running the shell.

use vbash_kernel::Fd;
use vbash_toolkit::framework::prelude::*;

use super::Editor;

impl Editor<'_> {
    /// The rest of the command: a file's name, which may be empty, or `!` and a shell command.
    pub(super) fn file_operand(&mut self) -> Result<Vec<u8>> {
        if self
            .command
            .peek()
            .is_some_and(|it| !it.is_ascii_whitespace())
        {
            return Err(Error::new("Unexpected command suffix"));
        }
        self.command.skip_blanks();
        if self.command.eat(b'!') {
            return Ok([b"!", &self.shell_command()?[..]].concat());
        }
        let name = self.command.take_rest()?.to_vec();
        self.check_restriction(&name)?;
        Ok(name)
    }

    pub(super) fn check_restriction(&self, name: &[u8]) -> Result<()> {
        match name {
            _ if !self.settings.is_restricted => Ok(()),
            [b'!', ..] => Err(Error::new("Shell access restricted")),
            _ if name == b".." || name.contains(&b'/') => {
                Err(Error::new("Directory access restricted"))
            }
            _ => Ok(()),
        }
    }

    /// `name`, or the default file if it is empty. The first file that is named becomes the default.
    pub(super) fn or_default_file(&mut self, name: Vec<u8>) -> Result<Vec<u8>> {
        if self.file.is_empty() && !name.starts_with(b"!") {
            self.file.clone_from(&name);
        }
        match name.is_empty() {
            false => Ok(name),
            true if self.file.is_empty() => Err(Error::new("No current filename")),
            true => Ok(self.file.clone()),
        }
    }

    /// The rest of the command, with `!` and `%` filled in.
    pub(super) fn shell_command(&mut self) -> Result<Buffer> {
        self.check_restriction(b"!")?;
        let mut script = Buffer::new();
        let mut is_expanded = self.command.eat(b'!');
        if is_expanded {
            let previous = self.last_script.as_deref();
            script.extend_from_slice(previous.ok_or_else(|| Error::new("No previous command"))?)?;
        }
        while let Some(byte) = self.command.next() {
            tick()?;
            if byte == b'%' {
                script.extend_from_slice(&self.or_default_file(Vec::new())?)?;
                is_expanded = true;
            } else if byte == b'\\' && self.command.eat(b'%') {
                script.push(b'%')?;
            } else {
                script.push(byte)?;
            }
        }
        if is_expanded {
            self.cx.out.line(&script)?;
        }
        self.last_script = Some(Buffer::adopt(script.to_vec())?);
        Ok(script)
    }

    /// Runs `script` with `redirection` in place, and gives its status.
    pub(super) fn shell(&self, script: &[u8], redirection: Option<(Fd, File)>) -> Result<u8> {
        self.cx.out.flush()?;
        let status = self.cx.run_child(|child| {
            if let Some((fd, file)) = redirection {
                child.set_fd(fd, file)?;
            }
            child.exec(vec![b"/bin/sh".into(), b"-c".into(), script.into()])
        })?;
        Ok(status.code())
    }

    /// Runs the shell command that stands for the file `name`, and fails if it does.
    fn pipe(&self, name: &[u8], script: &[u8], end: (Fd, File), summary: &str) -> Result<()> {
        match self.shell(script, Some(end))? {
            0 => Ok(()),
            status => Err(self.file_error(
                name,
                Error::new(format_args!("exit status {status}")),
                summary,
            )),
        }
    }

    /// Tells the cause on standard error, and gives the error that `h` shows.
    fn file_error(&self, name: &[u8], cause: Error, summary: &str) -> Error {
        if cause == Error::Stopped {
            return cause;
        }
        let message = [name, format!(": {cause}\n").as_bytes()].concat();
        if !self.settings.is_quiet
            && let Err(stop) = self.cx.write_stderr(&message)
        {
            return stop;
        }
        Error::new(summary)
    }

    fn content_of(&self, name: &[u8]) -> Result<Buffer> {
        let Some(script) = name.strip_prefix(b"!") else {
            let file = self.cx.open(name, Open::READ);
            let file = file.map_err(|it| self.file_error(name, it, "Cannot open input file"))?;
            let content = file.read_to_end();
            return content.map_err(|it| self.file_error(name, it, "Cannot read input file"));
        };
        let (reader, writer) = File::unbounded_pipe();
        self.pipe(name, script, (1, writer), "Cannot close input file")?;
        reader.read_to_end()
    }

    pub(super) fn read(&mut self, name: &[u8], after: usize) -> Result<()> {
        let content = self.content_of(name)?;
        self.is_binary |= content.contains(&0);
        let is_at_end = after == self.lines.last();
        let mut new = Buffer::new();
        let mut size = 0;
        for line in content.lines_with_terminator() {
            tick()?;
            let text = match line.strip_suffix(b"\r\n") {
                Some(text) if self.settings.strips_returns => text,
                _ => line.strip_suffix(b"\n").unwrap_or(line),
            };
            size += text.len() + 1;
            new.push(self.lines.store(text)?)?;
        }
        self.lines.splice(after, 0, &new)?;

        let lacks_newline = content.last().is_some_and(|&byte| byte != b'\n');
        if is_at_end && self.is_binary && (lacks_newline || content.is_empty()) {
            let last = self.lines.last();
            self.unterminated = (last > 0).then(|| self.lines.id(last));
            size -= usize::from(lacks_newline);
        } else if lacks_newline {
            let how = if is_at_end { "appended" } else { "inserted" };
            writeln!(self.cx.out, "Newline {how}")?;
        }
        self.tell(size)
    }

    pub(super) fn write(
        &mut self,
        name: &[u8],
        lines: (usize, usize),
        appends: bool,
    ) -> Result<()> {
        let mut content = Buffer::new();
        for number in lines.0..=lines.1 {
            tick()?;
            content.extend_from_slice(self.lines.text(number))?;
            if number < self.lines.last() || self.unterminated != Some(self.lines.id(number)) {
                content.push(b'\n')?;
            }
        }
        let size = content.len();
        if let Some(script) = name.strip_prefix(b"!") {
            let input = File::from_bytes(content.into_parts().0)?;
            self.pipe(name, script, (0, input), "Cannot close output file")?;
            return self.tell(size);
        }

        // The file may be standard output.
        self.cx.out.flush()?;
        let cannot_open = |cause| self.file_error(name, cause, "Cannot open output file");
        let written = if appends {
            let file = self.cx.open(name, Open::APPEND).map_err(cannot_open)?;
            file.write_all(&content)
        } else {
            let rewrite = self.cx.rewrite(name).map_err(cannot_open)?;
            let written = rewrite.file().write_all(&content);
            written.and_then(|()| rewrite.commit())
        };
        written.map_err(|cause| self.file_error(name, cause, "Cannot write file"))?;
        if lines == (1, self.lines.last()) {
            self.lines.is_modified = false;
        }
        self.tell(size)
    }

    /// Prints what `-s` suppresses.
    pub(super) fn tell(&self, note: impl std::fmt::Display) -> Result<()> {
        if self.settings.is_scripted {
            return Ok(());
        }
        writeln!(self.cx.out, "{note}")
    }
}
