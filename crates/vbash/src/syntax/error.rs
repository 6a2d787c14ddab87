//! Why a text could not be parsed.

#[derive(Debug)]
pub(crate) enum ParseError {
    Syntax(Box<SyntaxError>),
    /// A limit was reached, or the input could not be read.
    Kernel(vbash_kernel::Error),
}

#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub message: String,
    pub line: u32,
    /// The offending line, which bash prints after some messages.
    pub excerpt: Option<String>,
    pub site: Site,
}

/// The construct that holds a syntax error, which decides what bash does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Site {
    Command,
    /// `name=( ... )`: the shell carries on with the next line.
    Array,
    /// `[[ ]]`: the script ends, but with the status of its last command.
    Test,
    Substitution,
}

impl ParseError {
    /// Says where the error is, unless a construct further in has done so.
    pub(super) fn inside(mut self, site: Site) -> Self {
        if let Self::Syntax(error) = &mut self
            && error.site == Site::Command
        {
            error.site = site;
        }
        self
    }
}

impl From<vbash_kernel::Error> for ParseError {
    fn from(error: vbash_kernel::Error) -> Self {
        Self::Kernel(error)
    }
}

impl From<SyntaxError> for ParseError {
    fn from(error: SyntaxError) -> Self {
        Self::Syntax(Box::new(error))
    }
}

impl SyntaxError {
    /// Whether more input could have mended it.
    pub fn is_at_end(&self) -> bool {
        self.message.starts_with("unexpected EOF")
            || self.message.ends_with("unexpected end of file")
    }

    pub fn new(message: impl Into<String>, line: u32) -> Self {
        Self {
            message: message.into(),
            line,
            excerpt: None,
            site: Site::Command,
        }
    }
}
