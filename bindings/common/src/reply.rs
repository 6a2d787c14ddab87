//! What an operation gives back.

use serde::Serialize;
use serde_bytes::ByteBuf;

use crate::Target;
use crate::exec::CallResult;
use crate::job::NewOutput;
use crate::tools::ToolReply;

/// The result of an operation.
pub enum Reply {
    /// Plain data.
    Data(Data),
    /// A new sandbox, job or callback.
    Target(Target),
    /// A list of them.
    Targets(Vec<Target>),
}

/// Plain data, for the package to turn into its language's values.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Data(Shape);

/// JSON has no bytes, so what holds any has a variant of its own.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Shape {
    Json(serde_json::Value),
    Bytes(ByteBuf),
    ByteStrings(Vec<ByteBuf>),
    CallResult(CallResult),
    NewOutput(NewOutput),
    ToolReply(ToolReply),
}

impl Reply {
    pub(crate) const NOTHING: Self = Self::Data(Data(Shape::Json(serde_json::Value::Null)));

    pub(crate) fn json(value: impl Into<serde_json::Value>) -> Self {
        Shape::Json(value.into()).into()
    }

    pub(crate) fn bytes(bytes: Vec<u8>) -> Self {
        Shape::Bytes(bytes.into()).into()
    }

    pub(crate) fn byte_strings(strings: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Shape::ByteStrings(strings.into_iter().map(ByteBuf::from).collect()).into()
    }

    /// A list in which each name is followed by its value.
    pub(crate) fn variables(variables: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) -> Self {
        Self::byte_strings(variables.into_iter().flat_map(<[_; 2]>::from))
    }
}

impl From<Shape> for Reply {
    fn from(shape: Shape) -> Self {
        Self::Data(Data(shape))
    }
}
