//! Where a command with an option such as `-o` writes.

use vbash_kernel::{Result, ResultExt, Rewrite};

use super::{Context, Output};

/// Standard output, or a file that keeps its old content until [`finish`](Self::finish).
pub struct Destination<'a> {
    /// What to write to.
    pub out: Output,
    rewrite: Option<Rewrite<'a>>,
}

impl<'a> Destination<'a> {
    /// The file `name`, or standard output if there is none.
    pub fn open(cx: &'a Context<'a>, name: Option<&[u8]>) -> Result<Self> {
        let rewrite = name.map(|name| cx.rewrite(name)).transpose()?;
        let out = match &rewrite {
            Some(rewrite) => Output::new(rewrite.file().clone()),
            None => cx.out.clone(),
        };
        Ok(Self { out, rewrite })
    }

    /// Flushes the output, and puts it in the place of the file's old content.
    pub fn finish(self) -> Result<()> {
        self.out.flush()?;
        match self.rewrite {
            Some(rewrite) => rewrite.commit().context(|| "write error"),
            None => Ok(()),
        }
    }
}
