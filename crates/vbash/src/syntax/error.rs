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
    /// The fault is in `name=( ... )`, after which bash carries on with the next line.
    pub recoverable: bool,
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
    pub fn new(message: impl Into<String>, line: u32) -> Self {
        Self { message: message.into(), line, excerpt: None, recoverable: false }
    }
}
